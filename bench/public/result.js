/** The result of a command, in a form that is equal for two runs that did the same work, and how two of them differ. */
import { isUtf8 } from 'node:buffer';
import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { posix } from 'node:path';

/**
 * @typedef {{ exit: number | null, stdout: string, stderr: string, files: Map<string, string> }} Result A file's path
 *   is relative to the working directory, or absolute if it is outside it.
 */

/** The same in the product's sandbox and in the oracle, so that a script that prints them prints the same. */
export const WORK_DIR = '/scratch';
export const HOME_DIR = '/home/skill';
export const SKILL_DIR = '/skill';

const TIMES = [/\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(\.\d+)?/g, /D:\d{14}/g];

/**
 * An archive is read as its entries, since it also records when each was written.
 * @param {string} file
 */
export function readContent(file) {
  const bytes = /\.(zip|docx|pptx|xlsx)$/.test(file) ? execFileSync('unzip', ['-p', file]) : readFileSync(file);
  return bytes.toString(isUtf8(bytes) ? 'utf8' : 'latin1');
}

/**
 * @param {Result} result
 * @param {string} skillDir Where the skill was in this run. In the oracle, that may be the working directory itself.
 * @param {string[]} varies Patterns of what the script draws at random or measures.
 * @returns {Result}
 */
export function normalise(result, skillDir, varies) {
  const folders = [skillDir, WORK_DIR].map((folder) => new RegExp(`(?<![\\w.])${RegExp.escape(folder)}\\b`, 'g'));
  const masks = [...folders, ...TIMES, ...varies.map((pattern) => new RegExp(pattern, 'gm'))];
  /** @param {string} text */
  const mask = (text) => masks.reduce((masked, pattern) => masked.replace(pattern, '*'), text);
  const files = new Map([...result.files].map(([path, content]) => [path, mask(content)]));
  return { ...result, stdout: mask(result.stdout), files };
}

/** @param {string} text */
export const excerpt = (text) => JSON.stringify(text.trim().slice(-400));

/**
 * @param {string} expected
 * @param {string} actual
 */
function firstDifferentLine(expected, actual) {
  const [wanted, got] = [`${expected}\n`.split('\n'), `${actual}\n`.split('\n')];
  const line = wanted.findIndex((text, index) => text !== got[index]);
  return `${excerpt(got.at(line) ?? '')} for ${excerpt(wanted.at(line) ?? '')}`;
}

/**
 * @param {Result} expected
 * @param {Result} actual
 * @returns {string | undefined} The first difference.
 */
export function difference(expected, actual) {
  if (actual.exit !== expected.exit) return `exit code ${actual.exit}: ${excerpt(actual.stdout + actual.stderr)}`;
  if (actual.stdout !== expected.stdout) return `stdout has ${firstDifferentLine(expected.stdout, actual.stdout)}`;
  for (const [path, content] of expected.files) {
    const saved = actual.files.get(path);
    if (saved === undefined) return `${path} is missing${posix.isAbsolute(path) ? '' : `: ${excerpt(actual.stderr)}`}`;
    if (saved !== content) return `${path} has ${firstDifferentLine(content, saved)}`;
  }
  const extra = [...actual.files.keys()].find((path) => !expected.files.has(path));
  return extra === undefined ? undefined : `${extra} is extra`;
}
