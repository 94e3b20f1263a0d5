/** Finds the part of a manifest file that holds its fields. */
import { isUtf8 } from 'node:buffer';
import { SandboxError } from '../errors.ts';
import { HARD_LIMITS } from '../hard-limits.ts';
import { isValidYaml } from './lenient-yaml.ts';

const RESTRICTION_KEY = /^(tier|visibility|requires?[-_]?approval|disable[-_]?model[-_]?invocation):/i;
const SAVE_AS_UTF8 = 'Save it as UTF-8 text.';

export function invalidManifestError(file: string, problem: string): SandboxError {
  return new SandboxError('INVALID_SKILL', `${file} cannot be used: ${problem}`, `Correct ${file}.`);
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

/** Without a closing line, the fields end where the instructions seem to begin: at a paragraph that has no key. */
function findUnmarkedEnd(lines: string[], start: number): number {
  if (isValidYaml(lines.join('\n'))) return -1;
  const startsParagraph = (index: number) => lines[index - 1]?.trim() === '' && index - 1 > start;
  return lines.findIndex(
    (line, index) =>
      index > start && (line.trim() === '---' || (startsParagraph(index) && /^(?![\w-]+:)\S/.test(line))),
  );
}

/** Returns the YAML, in which each line keeps its number. */
export function extractYaml(file: string, bytes: Uint8Array, warnings: string[]): string {
  // The instructions may be long, but fields can only be at the start of the file.
  const text = new TextDecoder().decode(bytes.subarray(0, 4 * HARD_LIMITS.manifestBytes)).replace(/\r\n?/g, '\n');
  if (!isUtf8(bytes)) warnings.push(`${file} is not UTF-8, so some of its characters are garbled. ${SAVE_AS_UTF8}`);
  const yaml = /\.md$/i.test(file) ? findFrontmatter(file, text.split('\n'), warnings) : text;
  if ((yaml || text.slice(0, 8)).includes('\0'))
    throw invalidManifestError(file, `it holds a NUL byte, as UTF-16 does. ${SAVE_AS_UTF8}`);
  return yaml;
}

function findFrontmatter(file: string, all: string[], warnings: string[]): string {
  const start = all.findIndex((line) => line.trim() !== '');
  const isOpened = /^\s*---\s*(ya?ml\s*)?$/i.test(all[start] ?? '');
  if (!isOpened && !startsWithManifestKey(all)) {
    assertNoMisplacedFrontmatter(file, all);
    warnings.push(`${file} has no frontmatter, so it gives no name or description.`);
    return '';
  }
  // Agents do not end the fields at `...`, so that line ends them here only if no field follows it.
  const isBetweenFields = (line: string, index: number) =>
    line.trimEnd() === '...' && /^[a-z][\w-]*:/.test(all[index + 1] ?? '');
  const lines = isOpened
    ? all.map((line, index) => (index === start || isBetweenFields(line, index) ? '' : line))
    : all;
  const closing = isOpened ? lines.findIndex((line) => line.startsWith('---') || line.trimEnd() === '...') : -1;
  const end = closing >= 0 ? closing : findUnmarkedEnd(lines, start);
  if (end !== closing)
    warnings.push(`${file} has no "---" lines around its fields, so only those above line ${end + 1} were read.`);
  return lines.slice(0, end < 0 ? undefined : end).join('\n');
}

/** Throws if the fields have bytes that are not UTF-8. If only the instructions do, the skill loads with a warning. */
export function assertUtf8Fields(file: string, bytes: Uint8Array): void {
  if (isUtf8(bytes)) return;
  const line = extractYaml(file, bytes, [])
    .split('\n')
    .findIndex((text) => text.includes('\ufffd'));
  if (line < 0) return;
  const message = `${file} cannot be used: line ${line + 1} is not UTF-8. It may have been saved as Windows-1252 or GBK.`;
  throw new SandboxError('INVALID_SKILL', message, SAVE_AS_UTF8);
}
