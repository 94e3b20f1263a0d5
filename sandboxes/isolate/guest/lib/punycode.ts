/** Implements `node:punycode`. It is deprecated, but node-fetch 2 cannot load without it. */
import { callWorker } from '../core/api.ts';

const ucs2 = {
  decode: (text: string): number[] => Array.from(text, (character) => character.codePointAt(0) ?? 0),
  encode: (points: number[]): string => String.fromCodePoint(...points),
};

export default {
  ucs2,
  encode: (text: string) => callWorker('punycode', { operation: 'encode', text }).value,
  decode: (text: string) => callWorker('punycode', { operation: 'decode', text }).value,
  toASCII: (text: string) => callWorker('punycode', { operation: 'toASCII', text }).value,
  toUnicode: (text: string) => callWorker('punycode', { operation: 'toUnicode', text }).value,
};
