/** What a script is written in, by its name or else by its first line. */
import { posix } from 'node:path';
import type { RunnableSkill } from '../skill/skill.ts';

export type Language = 'JavaScript' | 'Python' | 'shell';

const LANGUAGES: [Language, extension: RegExp, interpreter: RegExp][] = [
  ['JavaScript', /\.[mc]?[jt]s$/i, /^node(js)?$/],
  ['Python', /\.py$/i, /^(python[\d.]*|uv)$/],
  ['shell', /\.(ba)?sh$/i, /^(ba|da)?sh$/],
];

/** The interpreter's name, without the folder that it has on its author's system, and its flags. Empty if there is none. */
export function shebangOf({ snapshot }: RunnableSkill, script: string): string[] {
  const start = new TextDecoder().decode(snapshot.files.get(script)?.bytes.subarray(0, 256));
  const [program, ...flags] = /^#! *(?:\S*\/env +(?:-S +)?)?(.*)/.exec(start)?.[1]?.trim().split(/\s+/) ?? [];
  return program ? [posix.basename(program), ...flags] : [];
}

export function languageOf(skill: RunnableSkill, script: string): Language | undefined {
  const byName = LANGUAGES.find(([, extension]) => extension.test(script));
  return (byName ?? LANGUAGES.find(([, , interpreter]) => interpreter.test(shebangOf(skill, script)[0] ?? '')))?.[0];
}
