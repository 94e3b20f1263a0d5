/** Parses the fields of a `SKILL.md` or `skill.yaml`, tolerating the YAML mistakes that are common in public skills. */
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

/** The library's check for duplicate keys takes quadratic time, so it is off and the last duplicate wins. */
const YAML_OPTIONS = { uniqueKeys: false, prettyErrors: false, stringKeys: true, merge: true };
/** Matches a key and its value, including lines that are indented further. Only a description may start on those. */
const KEY_VALUE_ENTRY = /^( {0,16})([A-Za-z][\w-]*):((?: +|(?<=[Dd]escription:) *\n\1[ \t]+)\S.*(?:\n\1[ \t]+\S.*)*)/gm;
const MAX_REPAIRS = 100;
const RESTRICTION_KEY = /^(tier|visibility|requires?[-_]?approval|disable[-_]?model[-_]?invocation):/i;

/** Parsing blocks the event loop in proportion to the number of tokens, so the tokens are counted first. */
function parseBoundedYaml(yaml: string, file: string): Document {
  const tokens = new Lexer().lex(yaml);
  if (!tokens.drop(HARD_LIMITS.manifestTokens).next().done)
    throw invalidManifestError(file, `its YAML has more than ${HARD_LIMITS.manifestTokens} tokens.`);
  // The parser creates an Error for each syntax error, and most of that cost is capturing the stack trace.
  const { stackTraceLimit } = Error;
  Error.stackTraceLimit = 0;
  try {
    return parseYaml(yaml, { ...YAML_OPTIONS, logLevel: 'error' });
  } finally {
    Error.stackTraceLimit = stackTraceLimit;
  }
}

/** Quotes values like `description: Use when: asked`, which are invalid YAML but common. Line numbers are kept. */
function quoteInvalidValues(yaml: string, errors: YAMLError[], onRepair: (key: string) => void): string {
  const errorOffsets = errors.slice(0, MAX_REPAIRS).map(({ pos }) => pos[0]);
  return yaml.replace(KEY_VALUE_ENTRY, (entry, indent: string, key: string, value: string, offset: number) => {
    const hasError = errorOffsets.some((errorOffset) => errorOffset >= offset && errorOffset <= offset + entry.length);
    const isProse = /description$/i.test(key) ? !/^\s*[|>]/.test(value) : !/^ +[{[|>&#]/.test(value);
    if (!hasError || !isProse) return entry;
    onRepair(key);
    const lines = value.split('\n');
    return `${indent}${key}: ${JSON.stringify(
      lines
        .map((line) => line.trim())
        .join(' ')
        .trim(),
    )}${'\n'.repeat(lines.length - 1)}`;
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

/** Converts keys to lower case with underscores, and drops keys whose value is null. */
export function normalizeKeys(map: unknown): ManifestFields {
  const entries = Object.entries(isMap(map) ? map : {}).filter(([, value]) => value !== null);
  return Object.fromEntries(entries.map(([key, value]) => [key.toLowerCase().replaceAll('-', '_'), value]));
}

/** Whether the first line that is not blank or a comment starts with a known manifest key. */
function startsWithManifestKey(lines: string[]): boolean {
  const first = lines.find((line) => line.trim() && !line.startsWith('#')) ?? '';
  return /^(name|skill_name|description|version|entry|parameters|form):/i.test(first) || RESTRICTION_KEY.test(first);
}

/** Frontmatter below a comment or heading is not parsed, so any restrictions in it would be silently ignored. */
function assertNoMisplacedFrontmatter(file: string, lines: string[]): void {
  const [start, end] = lines.flatMap((line, index) => (line.trim() === '---' ? index : []));
  if (start === undefined || lines.slice(0, start).some((line) => /^\s*(```|~~~)/.test(line))) return;
  const block = lines.slice(start + 1, end);
  const problem = `line ${start + 1}: frontmatter must come first. Move the lines above it to below it.`;
  if (startsWithManifestKey(block) && block.some((line) => RESTRICTION_KEY.test(line)))
    throw invalidManifestError(file, problem);
}

export function readFields(file: string, bytes: Uint8Array, warnings: string[]): ManifestFields {
  // The instructions may be long, but fields can only be at the start of the file.
  const text = new TextDecoder().decode(bytes.subarray(0, 4 * HARD_LIMITS.manifestBytes)).replace(/\r\n?/g, '\n');
  if (text.includes('\0'))
    throw invalidManifestError(file, 'it holds a NUL byte, as UTF-16 does. Save it as UTF-8 text.');
  if (!/\.md$/i.test(file)) return parseFields(text, file, warnings);

  const lines = text.split('\n');
  const start = lines.findIndex((line) => line.trim() !== '');
  if (lines[start]?.trim() === '---') {
    const end = lines.findIndex((line, index) => index > start && ['---', '...'].includes(line.trimEnd()));
    // The opening `---` is blanked instead of removed, so that errors have the right line numbers.
    const frontmatter = lines.with(start, '').slice(0, end < 0 ? undefined : end);
    return parseFields(frontmatter.join('\n'), file, warnings);
  }
  if (startsWithManifestKey(lines)) {
    try {
      return parseFields(text, file, warnings);
    } catch (error) {
      // The file may have fields without `---` lines, followed by the instructions. Retry with only the fields.
      const endsFields = (line: string, index: number) =>
        line.trim() === '---' || (line.startsWith('#') && lines[index - 1]?.trim() === '');
      const end = lines.findIndex((line, index) => index > start && endsFields(line, index));
      if (end < 0) throw error;
      warnings.push(`${file} has no "---" lines around its fields, so only those above line ${end + 1} were read.`);
      return parseFields(lines.slice(0, end).join('\n'), file, warnings);
    }
  }
  assertNoMisplacedFrontmatter(file, lines);
  warnings.push(`${file} has no frontmatter, so it gives no name or description.`);
  return {};
}
