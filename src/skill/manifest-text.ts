/** Gets the fields out of a `SKILL.md` or a `skill.yaml`, as their authors really write them. */

import { type Document, isScalar, Lexer, type YAMLError } from 'yaml';
import { CEILINGS } from '../ceilings.ts';
import { messageOf, SandboxError } from '../errors.ts';
import { parseExactly } from '../json.ts';
import { nestsTooDeep } from '../nesting.ts';
import { formatSize } from '../units.ts';
import { describeFault, expand, keepExactNumbers, parseYaml } from '../yaml.ts';

export type Fields = Record<string, unknown>;

export const isMap = (value: unknown): value is Fields =>
  typeof value === 'object' && value !== null && !Array.isArray(value) && !JSON.isRawJSON(value);

export function invalidManifest(file: string, problem: string): SandboxError {
  return new SandboxError('INVALID_SKILL', `${file} cannot be used: ${problem}`, `Correct ${file}.`);
}

/** The check for repeated keys takes quadratic time, so the last one simply wins. */
const OPTIONS = { uniqueKeys: false, prettyErrors: false, stringKeys: true, merge: true, logLevel: 'error' } as const;
/** A key, and a value that starts on its line and goes on in those that are indented further. */
const ENTRY = /^( {0,16})([A-Za-z][\w-]*): +(\S.*(?:\n\1[ \t]+\S.*)*)/gm;
const MOST_REPAIRS = 100;
const RESTRICTION = /^(tier|visibility|requires?[-_]?approval|disable[-_]?model[-_]?invocation):/i;

/** The parser blocks the host, for a time that goes with the number of tokens, and most for those that are wrong. */
function parse(yaml: string, file: string): Document {
  const tokens = new Lexer().lex(yaml);
  if (!tokens.drop(CEILINGS.manifestTokens).next().done)
    throw invalidManifest(file, `its YAML has more than ${CEILINGS.manifestTokens} tokens.`);
  // Each fault is an Error, and most of its cost is its stack.
  const { stackTraceLimit } = Error;
  Error.stackTraceLimit = 0;
  try {
    return parseYaml(yaml, OPTIONS);
  } finally {
    Error.stackTraceLimit = stackTraceLimit;
  }
}

/** `description: Use when: asked` is not YAML, but it is common and has one meaning. Line numbers are kept. */
function quoteLooseValues(yaml: string, faults: YAMLError[], note: (key: string) => void): string {
  const places = faults.slice(0, MOST_REPAIRS).map(({ pos }) => pos[0]);
  return yaml.replace(ENTRY, (entry, indent: string, key: string, value: string, at: number) => {
    const isAtFault = places.some((place) => place >= at && place <= at + entry.length);
    const isProse = /description$/i.test(key) ? !/^[|>]/.test(value) : !/^[{[|>&#]/.test(value);
    if (!isAtFault || !isProse) return entry;
    note(key);
    const lines = value.split('\n');
    return `${indent}${key}: ${JSON.stringify(lines.map((line) => line.trim()).join(' '))}${'\n'.repeat(lines.length - 1)}`;
  });
}

function parseFields(yaml: string, file: string, warnings: string[]): Fields {
  if (yaml.length > CEILINGS.manifestBytes)
    throw invalidManifest(file, `its YAML is larger than ${formatSize(CEILINGS.manifestBytes)}.`);
  let document = parse(yaml, file);
  const text = quoteLooseValues(yaml, document.errors, (key) =>
    warnings.push(`In ${file}, the value of "${key}" is not valid YAML, and was read as plain text. Put it in quotes.`),
  );
  if (text !== yaml) document = parse(text, file);
  const fault = document.errors[0] && describeFault(text, document.errors[0]);
  if (fault) throw invalidManifest(file, `line ${fault.line}: ${fault.cause}.`);

  // As a number, version 1.10 would become 1.1.
  const version = document.get('version', true);
  if (isScalar(version) && typeof version.value === 'number') version.value = version.source;
  keepExactNumbers(document);

  let json: string;
  try {
    json = JSON.stringify(expand(document, 2 * CEILINGS.manifestBytes) ?? {});
  } catch (error) {
    throw invalidManifest(file, `${messageOf(error).split('\n')[0]}.`);
  }
  if (nestsTooDeep(json)) throw invalidManifest(file, `it nests more than ${CEILINGS.nesting} levels deep.`);
  const fields: unknown = parseExactly(json);
  if (!isMap(fields)) throw invalidManifest(file, 'it must be a map of keys and values.');
  return withPlainKeys(fields);
}

/** Keys in lower case and with underscores. One that is left empty counts as absent. */
export function withPlainKeys(map: unknown): Fields {
  const entries = Object.entries(isMap(map) ? map : {}).filter(([, value]) => value !== null);
  return Object.fromEntries(entries.map(([key, value]) => [key.toLowerCase().replaceAll('-', '_'), value]));
}

/** Whether the first thing that is not a comment is a manifest's key. */
function isBareYaml(lines: string[]): boolean {
  const first = lines.find((line) => line.trim() && !line.startsWith('#')) ?? '';
  return /^(name|skill_name|description|version|entry|parameters|form):/i.test(first) || RESTRICTION.test(first);
}

/** Frontmatter below a comment or a heading is only text, so the restrictions in it would not apply. */
function requireNoMisplacedFrontmatter(file: string, lines: string[]): void {
  const [start, end] = lines.flatMap((line, index) => (line.trim() === '---' ? index : []));
  if (start === undefined || lines.slice(0, start).some((line) => /^\s*(```|~~~)/.test(line))) return;
  const block = lines.slice(start + 1, end);
  if (isBareYaml(block) && block.some((line) => RESTRICTION.test(line)))
    throw invalidManifest(file, `line ${start + 1}: frontmatter must come first. Move the lines above it to below it.`);
}

export function readFields(file: string, bytes: Uint8Array, warnings: string[]): Fields {
  // Instructions may be long, but only the start of a file can hold fields.
  const text = new TextDecoder().decode(bytes.subarray(0, 4 * CEILINGS.manifestBytes)).replace(/\r\n?/g, '\n');
  if (text.includes('\0')) throw invalidManifest(file, 'it holds a NUL byte, as UTF-16 does. Save it as UTF-8 text.');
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
  if (isBareYaml(lines)) {
    try {
      return parseFields(text, file, warnings);
    } catch (error) {
      // Fields with no fence around them, and then the instructions.
      const prose = lines.findIndex(
        (line, index) =>
          index > start && (line.trim() === '---' || (line.startsWith('#') && lines[index - 1]?.trim() === '')),
      );
      if (prose < 0) throw error;
      warnings.push(`${file} has no "---" lines around its fields, so only those above line ${prose + 1} were read.`);
      return parseFields(lines.slice(0, prose).join('\n'), file, warnings);
    }
  }
  requireNoMisplacedFrontmatter(file, lines);
  warnings.push(`${file} has no frontmatter, so it gives no name or description.`);
  return {};
}
