/** Gets the fields out of a `SKILL.md` or a `skill.yaml`, as their authors really write them. */
import { isScalar, parseDocument } from 'yaml';
import { CEILINGS } from '../ceilings.ts';
import { messageOf, SandboxError } from '../errors.ts';
import { nestsTooDeep } from '../nesting.ts';
import { formatSize } from '../units.ts';
import { describeFault } from '../yaml-faults.ts';

export type Fields = Record<string, unknown>;

export const isMap = (value: unknown): value is Fields =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

export function invalidManifest(file: string, problem: string): SandboxError {
  return new SandboxError('INVALID_SKILL', `${file} cannot be used: ${problem}`, `Correct ${file}.`);
}

/** The check for repeated keys takes quadratic time, so the last one simply wins. */
const OPTIONS = { uniqueKeys: false, prettyErrors: false, stringKeys: true, merge: true, logLevel: 'error' } as const;
const TOP_LEVEL_ENTRY = /^([A-Za-z][\w-]*): +(\S.*(?:\n[ \t]+\S.*)*)/gm;
const MOST_REPAIRS = 100;

/** `description: Use when: asked` is not YAML, but it is common and has one meaning. Line numbers are kept. */
function quoteLooseValues(yaml: string, note: (key: string) => void): string {
  let tried = 0;
  return yaml.replace(TOP_LEVEL_ENTRY, (entry, key: string, value: string) => {
    if (++tried > MOST_REPAIRS || /^[{|>&#]/.test(value) || parseDocument(entry, OPTIONS).errors.length === 0)
      return entry;
    note(key);
    const lines = value.split('\n');
    return `${key}: ${JSON.stringify(lines.map((line) => line.trim()).join(' '))}${'\n'.repeat(lines.length - 1)}`;
  });
}

function parseFields(yaml: string, file: string, warnings: string[]): Fields {
  const tooLarge = `its YAML is larger than ${formatSize(CEILINGS.manifestBytes)}`;
  if (yaml.length > CEILINGS.manifestBytes) throw invalidManifest(file, `${tooLarge}.`);
  let text = yaml;
  let document = parseDocument(text, OPTIONS);
  if (document.errors.length > 0) {
    text = quoteLooseValues(yaml, (key) =>
      warnings.push(
        `In ${file}, the value of "${key}" is not valid YAML, and was read as plain text. Put it in quotes.`,
      ),
    );
    document = parseDocument(text, OPTIONS);
  }
  const fault = document.errors[0] && describeFault(text, document.errors[0]);
  if (fault) throw invalidManifest(file, `line ${fault.line}: ${fault.cause}.`);

  // As a number, version 1.10 would become 1.1.
  const version = document.get('version', true);
  if (isScalar(version) && typeof version.value === 'number') version.value = version.source;

  let json: string;
  try {
    json = JSON.stringify(document.toJS({ maxAliasCount: 100 }) ?? {});
  } catch (error) {
    throw invalidManifest(file, `its YAML aliases cannot be expanded (${messageOf(error).split('\n')[0]}).`);
  }
  if (json.length > 2 * CEILINGS.manifestBytes)
    throw invalidManifest(file, `${tooLarge} once its aliases are expanded.`);
  if (nestsTooDeep(json)) throw invalidManifest(file, `it nests more than ${CEILINGS.nesting} levels deep.`);
  const fields: unknown = JSON.parse(json);
  if (!isMap(fields)) throw invalidManifest(file, 'it must be a map of keys and values.');
  return Object.fromEntries(
    Object.entries(fields).map(([key, value]) => [key.toLowerCase().replaceAll('-', '_'), value]),
  );
}

/** Whether the first thing that is not a comment is a manifest's key. */
function isBareYaml(lines: string[]): boolean {
  const first = lines.find((line) => line.trim() && !line.startsWith('#')) ?? '';
  return /^(name|skill_name|description|version|entry|parameters|tier|form):/i.test(first);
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
  warnings.push(`${file} has no frontmatter, so it gives no name or description.`);
  return {};
}
