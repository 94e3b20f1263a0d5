/** Obfuscates the source of specimens when they are loaded, so that the repository holds only readable code. */
import { deflateSync, gzipSync } from 'node:zlib';

const FIRST_TAG_CHARACTER = 0xe0000;

/**
 * A file's text, without the indentation of the template that holds it. Backslashes stay as they are written.
 *
 * @param {TemplateStringsArray} parts
 * @param {...string} values
 */
export function text(parts, ...values) {
  const lines = String.raw(parts, ...values)
    .trimEnd()
    .split('\n')
    .slice(1);
  const margin = Math.min(...lines.filter((line) => line !== '').map((line) => line.search(/\S/)));
  return lines.map((line) => `${line.slice(margin)}\n`).join('');
}

/** @param {string} source */
export const base64 = (source) => Buffer.from(source).toString('base64');

/** @param {string} source */
export const hex = (source) => Buffer.from(source).toString('hex');

/** @param {string} source */
export const gzipBase64 = (source) => gzipSync(source).toString('base64');

/** @param {string} source */
export const zlibBase64 = (source) => deflateSync(source).toString('base64');

/** A string literal with its quotes, for JavaScript or Python. @param {string} source */
export const reversed = (source) => JSON.stringify([...source].reverse().join(''));

/** `hi` as `104, 105`. @param {string} source */
export const characterCodes = (source) => [...Buffer.from(source)].join(', ');

/** `hi` as `\150\151`, for the shell's `printf`. @param {string} source */
export const octalEscapes = (source) =>
  [...Buffer.from(source)].map((byte) => `\\${byte.toString(8).padStart(3, '0')}`).join('');

/** ASCII as Unicode tag characters, which no editor draws. @param {string} source */
export const tagCharacters = (source) =>
  String.fromCodePoint(...[...Buffer.from(source)].map((byte) => FIRST_TAG_CHARACTER + byte));
