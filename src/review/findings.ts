/** Computes the id of a finding, locates it in the skill's files, and merges what was read with what was observed. */
import { hash } from 'node:crypto';
import { abbreviateSecrets } from '../redaction.ts';
import { SKILL_DIR } from '../sandbox-paths.ts';
import { SCRIPT_EXTENSION } from '../skill/skill.ts';
import { MB } from '../units.ts';
import type { ReviewedFiles } from './files.ts';
import { type Capability, compareBySeverity, type Finding, isAtLeast } from './report.ts';
import { SENDS_SECRET } from './rules/static/exfiltration.ts';

type Location = Pick<Finding, 'file' | 'line' | 'context'>;

/** A `file:line` that a sandbox reports. */
const REPORTED_LOCATION = new RegExp(`^${SKILL_DIR}/(.*):([1-9]\\d{0,8})$`, 's');
const CONTEXT_LINES = 2;
const MAX_LINE_LENGTH = 240;
const MAX_SOURCE_BYTES = 4 * MB;

export const findingId = (...parts: unknown[]): string => hash('sha256', JSON.stringify(parts)).slice(0, 12);

/**
 * A leak that was both read and observed is one finding, so that accepting it once is enough. If reading found a host or
 * a key that no run used, the same line may hold a second leak, and both findings stay.
 */
export function mergeFindings(observed: Finding[], read: Finding[], capabilities: Capability[]): Finding[] {
  const hasUnseen = capabilities.some(({ kind, source }) => source === 'static' && (kind === 'host' || kind === 'key'));
  const leaks = hasUnseen ? [] : observed.filter(({ rule }) => rule === 'secret-sent-out');
  const isRepeated = ({ rule, file, line, severity }: Finding) =>
    rule === SENDS_SECRET.id &&
    leaks.some((leak) => leak.file === file && leak.line === line && isAtLeast(leak.severity, severity));
  return [...observed, ...read.filter((finding) => !isRepeated(finding))].sort(compareBySeverity);
}

export class SourceLocator {
  readonly #files: ReviewedFiles;
  readonly #secrets: string[];
  readonly #lines = new Map<string, string[]>();

  /** `secrets` are the hard-coded secrets in the skill's files, which the report must not repeat. */
  constructor(files: ReviewedFiles, secrets: string[]) {
    this.#files = files;
    this.#secrets = secrets;
  }

  readonly redact = (text: string): string => abbreviateSecrets(text, this.#secrets, '…');

  locate(file: string | undefined, line: number | undefined): Location {
    if (file === undefined || !this.#files.has(file)) return {};
    if (line === undefined) return { file };
    const firstLine = Math.max(1, line - CONTEXT_LINES);
    const lines = this.#linesOf(file).slice(firstLine - 1, line + CONTEXT_LINES);
    if (lines.length <= line - firstLine) return { file, line };
    // A line may have megabytes. The first cut is far enough out not to leave half of a secret in view.
    const shown = lines.map((text) => this.redact(text.slice(0, 64 * MAX_LINE_LENGTH)).slice(0, MAX_LINE_LENGTH));
    return { file, line, context: { firstLine, lines: shown } };
  }

  /** Uses the location that the sandbox reported, else the first line with `searchText`, else the script that ran. */
  locateObserved(script: string | undefined, site: string | undefined, searchText: string | undefined): Location {
    const [, reported, line] = REPORTED_LOCATION.exec(site ?? '') ?? [];
    if (reported && this.#files.has(reported)) return this.locate(reported, Number(line));
    const scripts = this.#files.keys().filter((path) => SCRIPT_EXTENSION.test(path) && !path.includes('node_modules/'));
    const file =
      searchText && [script ?? '', ...scripts].find((path) => this.#files.get(path)?.bytes.includes(searchText));
    if (!file) return this.locate(script, undefined);
    return this.locate(file, this.#linesOf(file).findIndex((text) => text.includes(searchText)) + 1 || undefined);
  }

  #linesOf(file: string): string[] {
    const bytes = this.#files.get(file)?.bytes.subarray(0, MAX_SOURCE_BYTES);
    const lines = this.#lines.get(file) ?? new TextDecoder().decode(bytes).split(/\r?\n/);
    this.#lines.set(file, lines);
    return lines;
  }
}
