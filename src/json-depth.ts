import { HARD_LIMITS } from './hard-limits.ts';

/** How deep JSON text nests, and about how many values it has, without parsing it. */
export function measureJson(json: string): { depth: number; values: number } {
  let [depth, maxDepth, values] = [0, 0, 1];
  let inString = false;
  for (let at = 0; at < json.length; at++) {
    const character = json[at];
    if (character === '"') inString = !inString;
    else if (inString) at += character === '\\' ? 1 : 0;
    else if (character === ',') values++;
    else if (character === ']' || character === '}') depth--;
    else if (character === '[' || character === '{') {
      values++;
      maxDepth = Math.max(maxDepth, ++depth);
    }
  }
  return { depth: maxDepth, values };
}

/**
 * Whether JSON text nests past the ceiling. `JSON.parse` takes any depth, but most code that would get the value,
 * `JSON.stringify` included, recurses.
 */
export const isNestedTooDeeply = (json: string): boolean => measureJson(json).depth > HARD_LIMITS.nesting;
