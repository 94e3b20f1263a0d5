/** Gives a finding its id, and its place in the skill's files. */
import { hash } from 'node:crypto';
import { type Skill, scriptsOf } from '../skill/skill.ts';
import { MB } from '../units.ts';
import { type Finding, SEVERITIES } from './report.ts';

const AROUND = 2;
const LONGEST_LINE = 240;
const LARGEST_SHOWN = 4 * MB;

export const idOf = (...parts: unknown[]): string => hash('sha256', JSON.stringify(parts)).slice(0, 12);

export const bySeverity = (a: Finding, b: Finding): number =>
  SEVERITIES.indexOf(b.severity) - SEVERITIES.indexOf(a.severity);

export class Places {
  readonly #skill: Skill;
  readonly #secrets: string[];
  readonly #lines = new Map<string, string[]>();

  /** `secrets` are texts in the files that a report must not repeat. */
  constructor(skill: Skill, secrets: string[]) {
    this.#skill = skill;
    this.#secrets = secrets;
  }

  readonly conceal = (text: string): string =>
    this.#secrets.reduce((sofar, secret) => sofar.replaceAll(secret, () => `${secret.slice(0, 4)}…`), text);

  at(file: string | undefined, line: number | undefined): Pick<Finding, 'file' | 'line' | 'context'> {
    if (file === undefined || !this.#skill.snapshot.files.has(file)) return {};
    if (line === undefined) return { file };
    const firstLine = Math.max(1, line - AROUND);
    const lines = this.#linesOf(file).slice(firstLine - 1, line + AROUND);
    if (lines.length <= line - firstLine) return { file, line };
    return {
      file,
      line,
      context: { firstLine, lines: lines.map((text) => this.conceal(text).slice(0, LONGEST_LINE)) },
    };
  }

  /** The place that the sandbox reported, or else the first that has the clue, or else just the script that ran. */
  find(script: string | undefined, at: string | undefined, clue: string | undefined): ReturnType<Places['at']> {
    const [, reported, line] = /^\/skill\/(.*):([1-9]\d{0,8})$/s.exec(at ?? '') ?? [];
    if (reported && this.#skill.snapshot.files.has(reported)) return this.at(reported, Number(line));
    const { files } = this.#skill.snapshot;
    const file =
      clue && [script ?? '', ...scriptsOf(this.#skill)].find((path) => files.get(path)?.bytes.includes(clue));
    if (!file) return this.at(script, undefined);
    return this.at(file, this.#linesOf(file).findIndex((text) => text.includes(clue)) + 1 || undefined);
  }

  #linesOf(file: string): string[] {
    const bytes = this.#skill.snapshot.files.get(file)?.bytes.subarray(0, LARGEST_SHOWN);
    const lines = this.#lines.get(file) ?? new TextDecoder().decode(bytes).split(/\r?\n/);
    this.#lines.set(file, lines);
    return lines;
  }
}
