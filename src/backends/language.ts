/** Detects a script's language from its extension, or else from its shebang line. */
import { posix } from 'node:path';
import type { RunnableSkill } from '../skill/skill.ts';

export type Language = 'JavaScript' | 'Python' | 'shell';

const LANGUAGES: [Language, extension: RegExp, interpreter: RegExp][] = [
  ['JavaScript', /\.[mc]?[jt]s$/i, /^node(js)?$/],
  ['Python', /\.py$/i, /^(python[\d.]*|uv)$/],
  ['shell', /\.(ba)?sh$/i, /^(ba|da|z)?sh$/],
];

/** Returns the interpreter's name without its directory, followed by its flags. Returns `[]` if there is no shebang. */
export function parseShebang({ snapshot }: RunnableSkill, script: string): string[] {
  const head = new TextDecoder().decode(snapshot.files.get(script)?.bytes.subarray(0, 256));
  const [program, ...flags] = /^#! *(?:\S*\/env +(?:-S +)?)?(.*)/.exec(head)?.[1]?.trim().split(/\s+/) ?? [];
  return program ? [posix.basename(program), ...flags] : [];
}

export function detectLanguage(skill: RunnableSkill, script: string): Language | undefined {
  const byExtension = LANGUAGES.find(([, extension]) => extension.test(script));
  return (byExtension ??
    LANGUAGES.find(([, , interpreter]) => interpreter.test(parseShebang(skill, script)[0] ?? '')))?.[0];
}
