/** Measures JSON text without parsing it, so that deeply nested input can be rejected first. */
import { HARD_LIMITS } from './hard-limits.ts';

/** Returns the nesting depth and the approximate number of values. */
export function measureJson(json: string): { depth: number; values: number } {
  let [depth, maxDepth, values] = [0, 0, 1];
  let inString = false;
  for (let pos = 0; pos < json.length; pos++) {
    const character = json[pos];
    if (character === '"') inString = !inString;
    else if (inString) pos += character === '\\' ? 1 : 0;
    else if (character === ',') values++;
    else if (character === ']' || character === '}') depth--;
    else if (character === '[' || character === '{') {
      values++;
      maxDepth = Math.max(maxDepth, ++depth);
    }
  }
  return { depth: maxDepth, values };
}

/** `JSON.parse` accepts any depth, but most code that handles the value, such as `JSON.stringify`, is recursive. */
export const isNestedTooDeeply = (json: string): boolean => measureJson(json).depth > HARD_LIMITS.nesting;
