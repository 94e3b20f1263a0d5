import { CEILINGS } from './ceilings.ts';

/**
 * Whether JSON text nests past the ceiling. `JSON.parse` takes any depth, but most code that would get the value,
 * `JSON.stringify` included, recurses.
 */
export function nestsTooDeep(json: string): boolean {
  let depth = 0;
  let inString = false;
  for (let at = 0; at < json.length; at++) {
    const character = json[at];
    if (character === '"') inString = !inString;
    else if (inString) at += character === '\\' ? 1 : 0;
    else if (character === ']' || character === '}') depth--;
    else if ((character === '[' || character === '{') && ++depth > CEILINGS.nesting) return true;
  }
  return false;
}
