/** Gets the fields out of a `SKILL.md` or a `skill.yaml`, as their authors really write them. */

import { type Document, isScalar, Lexer, type YAMLError } from 'yaml';
import { getErrorMessage, SandboxError } from '../errors.ts';
import { HARD_LIMITS } from '../hard-limits.ts';
import { parseExactly } from '../json.ts';
import { isNestedTooDeeply } from '../json-depth.ts';
import { formatSize } from '../units.ts';
import { describeYamlError, keepExactNumbers, parseYaml, toBoundedValue } from '../yaml.ts';

export type ManifestFields = Record<string, unknown>;

export const isMap = (value: unknown): value is ManifestFields =>
  typeof value === 'object' && value !== null && !Array.isArray(value) && !JSON.isRawJSON(value);

export function invalidManifestError(file: string, problem: string): SandboxError {
  return new SandboxError('INVALID_SKILL', `${file} cannot be used: ${problem}`, `Correct ${file}.`);
}

/** The check for repeated keys takes quadratic time, so the last one simply wins. */
const YAML_OPTIONS = {
  uniqueKeys: false,
  prettyErrors: false,
  stringKeys: true,
  merge: true,
  logLevel: 'error',
} as const;
/** A key, and a value that starts on its line and goes on in those that are indented further. */
const KEY_VALUE_ENTRY = /^( {0,16})([A-Za-z][\w-]*): +(\S.*(?:\n\1[ \t]+\S.*)*)/gm;
const MAX_REPAIRS = 100;
const RESTRICTION_KEY = /^(tier|visibility|requires?[-_]?approval|disable[-_]?model[-_]?invocation):/i;

/** The parser blocks the host, for a time that goes with the number of tokens, and most for those that are wrong. */
function parseBoundedYaml(yaml: string, file: string): Document {
  const tokens = new Lexer().lex(yaml);
  if (!tokens.drop(HARD_LIMITS.manifestTokens).next().done)
    throw invalidManifestError(file, `its YAML has more than ${HARD_LIMITS.manifestTokens} tokens.`);
  // Each fault is an Error, and most of its cost is its stack.
  const { stackTraceLimit } = Error;
  Error.stackTraceLimit = 0;
  try {
    return parseYaml(yaml, YAML_OPTIONS);
  } finally {
    Error.stackTraceLimit = stackTraceLimit;
  }
}

/** `description: Use when: asked` is not YAML, but it is common and has one meaning. Line numbers are kept. */
function quoteInvalidValues(yaml: string, errors: YAMLError[], onRepair: (key: string) => void): string {
  const errorOffsets = errors.slice(0, MAX_REPAIRS).map(({ pos }) => pos[0]);
  return yaml.replace(KEY_VALUE_ENTRY, (entry, indent: string, key: string, value: string, offset: number) => {
    const hasError = errorOffsets.some((errorOffset) => errorOffset >= offset && errorOffset <= offset + entry.length);
    const isProse = /description$/i.test(key) ? !/^[|>]/.test(value) : !/^[{[|>&#]/.test(value);
    if (!hasError || !isProse) return entry;
    onRepair(key);
    const lines = value.split('\n');
    return `${indent}${key}: ${JSON.stringify(lines.map((line) => line.trim()).join(' '))}${'\n'.repeat(lines.length - 1)}`;
  });
}

function parseFields(yaml: string, file: string, warnings: string[]): ManifestFields {
  if (yaml.length > HARD_LIMITS.manifestBytes)
    throw invalidManifestError(file, `its YAML is larger than ${formatSize(HARD_LIMITS.manifestBytes)}.`);
  let document = parseBoundedYaml(yaml, file);
  const text = quoteInvalidValues(yaml, document.errors, (key) =>
    warnings.push(`In ${file}, the value of "${key}" is not valid YAML, and was read as plain text. Put it in quotes.`),
  );
  if (text !== yaml) document = parseBoundedYaml(text, file);
  const syntaxError = document.errors[0] && describeYamlError(text, document.errors[0]);
  if (syntaxError) throw invalidManifestError(file, `line ${syntaxError.line}: ${syntaxError.cause}.`);

  // As a number, version 1.10 would become 1.1.
  const version = document.get('version', true);
  if (isScalar(version) && typeof version.value === 'number') version.value = version.source;
  keepExactNumbers(document);

  let json: string;
  try {
    json = JSON.stringify(toBoundedValue(document, 2 * HARD_LIMITS.manifestBytes) ?? {});
  } catch (error) {
    throw invalidManifestError(file, `${getErrorMessage(error).split('\n')[0]}.`);
  }
  if (isNestedTooDeeply(json))
    throw invalidManifestError(file, `it nests more than ${HARD_LIMITS.nesting} levels deep.`);
  const fields: unknown = parseExactly(json);
  if (!isMap(fields)) throw invalidManifestError(file, 'it must be a map of keys and values.');
  return normalizeKeys(fields);
}

/** Keys in lower case and with underscores. One that is left empty counts as absent. */
export function normalizeKeys(map: unknown): ManifestFields {
  const entries = Object.entries(isMap(map) ? map : {}).filter(([, value]) => value !== null);
  return Object.fromEntries(entries.map(([key, value]) => [key.toLowerCase().replaceAll('-', '_'), value]));
}

/** Whether the first thing that is not a comment is a manifest's key. */
function startsWithManifestKey(lines: string[]): boolean {
  const first = lines.find((line) => line.trim() && !line.startsWith('#')) ?? '';
  return /^(name|skill_name|description|version|entry|parameters|form):/i.test(first) || RESTRICTION_KEY.test(first);
}

/** Frontmatter below a comment or a heading is only text, so the restrictions in it would not apply. */
function requireNoMisplacedFrontmatter(file: string, lines: string[]): void {
  const [start, end] = lines.flatMap((line, index) => (line.trim() === '---' ? index : []));
  if (start === undefined || lines.slice(0, start).some((line) => /^\s*(```|~~~)/.test(line))) return;
  const block = lines.slice(start + 1, end);
  if (startsWithManifestKey(block) && block.some((line) => RESTRICTION_KEY.test(line)))
    throw invalidManifestError(
      file,
      `line ${start + 1}: frontmatter must come first. Move the lines above it to below it.`,
    );
}

export function readFields(file: string, bytes: Uint8Array, warnings: string[]): ManifestFields {
  // Instructions may be long, but only the start of a file can hold fields.
  const text = new TextDecoder().decode(bytes.subarray(0, 4 * HARD_LIMITS.manifestBytes)).replace(/\r\n?/g, '\n');
  if (text.includes('\0'))
    throw invalidManifestError(file, 'it holds a NUL byte, as UTF-16 does. Save it as UTF-8 text.');
  if (!/\.md$/i.test(file)) return parseFields(text, file, warnings);

  const lines = text.split('\n');
  const start = lines.findIndex((line) => line.trim() !== '');
  if (lines[start]?.trim() === '---') {
    const end = lines.findIndex((line, index) => index > start && ['---', '...'].includes(line.trimEnd()));
    return parseFields(
      lines
        .fill('', start, start + 1)
        .slice(0, end < 0 ? undefined : end)
        .join('\n'),
      file,
      warnings,
    );
  }
  if (startsWithManifestKey(lines)) {
    try {
      return parseFields(text, file, warnings);
    } catch (error) {
      // Fields with no fence around them, and then the instructions.
      const proseStart = lines.findIndex(
        (line, index) =>
          index > start && (line.trim() === '---' || (line.startsWith('#') && lines[index - 1]?.trim() === '')),
      );
      if (proseStart < 0) throw error;
      warnings.push(
        `${file} has no "---" lines around its fields, so only those above line ${proseStart + 1} were read.`,
      );
      return parseFields(lines.slice(0, proseStart).join('\n'), file, warnings);
    }
  }
  requireNoMisplacedFrontmatter(file, lines);
  warnings.push(`${file} has no frontmatter, so it gives no name or description.`);
  return {};
}
