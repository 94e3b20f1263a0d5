/** Measures JSON text without parsing it, so that deeply nested input can be rejected first. */
import { HARD_LIMITS } from './hard-limits.ts';
import { findStringEnd } from './json.ts';

const [QUOTE, COMMA] = [34, 44];
const [OPEN_ARRAY, CLOSE_ARRAY, OPEN_OBJECT, CLOSE_OBJECT] = [91, 93, 123, 125];

/** Returns the nesting depth and the approximate number of values. */
export function measureJson(json: string): { depth: number; values: number } {
  let [depth, maxDepth, values] = [0, 0, 1];
  for (let pos = 0; pos < json.length; pos++) {
    const code = json.charCodeAt(pos);
    if (code === QUOTE) pos = findStringEnd(json, pos) - 1;
    else if (code === COMMA) values++;
    else if (code === CLOSE_ARRAY || code === CLOSE_OBJECT) depth--;
    else if (code === OPEN_ARRAY || code === OPEN_OBJECT) {
      values++;
      maxDepth = Math.max(maxDepth, ++depth);
    }
  }
  return { depth: maxDepth, values };
}

/** `JSON.parse` accepts any depth, but most code that handles the value, such as `JSON.stringify`, is recursive. */
export const isNestedTooDeeply = (json: string): boolean => measureJson(json).depth > HARD_LIMITS.nesting;
