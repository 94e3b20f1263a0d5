/** Recognizes the ways in which instructions name a skill's folder at the start of a path. It reads no files. */

import { homedir } from 'node:os';
import { isAtOrBelow } from '../paths.ts';
import { SKILL_DIR, TMP_DIR, WORK_DIR } from '../sandbox-paths.ts';

export interface FolderNames {
  names: string[];
  hostPaths: string[];
}

export interface Alias {
  /** How many characters of the path stand for the folder. */
  length: number;
  /**
   * - `certain`: it can mean nothing else, as `{baseDir}`.
   * - `installed`: a place where the skill could be, as `skills/pdf`, which may also be a real directory.
   * - `vague`: a placeholder that is the folder only if it is used as one, as `$BASE_DIR` or `<pdf-path>`.
   * - `named`: some other directory with the skill's name, as `build/pdf`.
   */
  kind: 'certain' | 'installed' | 'vague' | 'named';
}

/** `$X`, `${X}`, `${X:-default}`, `{x}`, `{{x}}`, `[x]` or `X_Y`, as a whole path segment. */
const PLACEHOLDER =
  /^(?:\$(\w+)|\$\{(\w+)(?::?[-=?](?:[^{}]|\{[^{}]*\})*)?\}|\$?\{\{?([\w.-]+)\}\}?|\[([\w-]+)\](?=\/)|([A-Z]+_[A-Z_]+)(?=\/))(?=\/|$)/;
const EXAMPLE_PATH = /^\/?(?:absolute\/|full\/)?path\/to\/(?:this\/|the\/|your\/)?([\w-]+)(?=\/|$)/;
const FILLER =
  'this|the|your|current|installed|install|absolute|abs|full|path|to|of|directory|dir|folder|root|home|location|claude|codex|agent|md';
const FOLDER_WORDS = new RegExp(`^(?:${FILLER})*(?:skill|plugin|base|scripts?)(?:${FILLER}|skill|base|scripts?)*$`);
/** Where agents keep skills: `skills/`, `.claude/skills/`, `~/.agents/…`, `$CODEX_HOME/…`, `/mnt/skills/user/`. */
const INSTALL_PREFIX = /^(?:[\w-]*skills|plugins|\.\w[\w-]*|\.\.|~|[$`{].*?|)\/(?:.*\/)?$/s;

const squash = (text: string) => text.toLowerCase().replace(/[^\p{L}\d]/gu, '');

/** Returns undefined if a placeholder's text, such as `path-to-this-skill`, does not describe the skill's folder. */
function classifyPlaceholder(text: string, names: string[]): Alias['kind'] | undefined {
  const words = text.length > 100 ? '' : squash(text);
  if (
    text === 'baseDir' ||
    (FOLDER_WORDS.test(words) && /^(?!.*script)(?=.*skill).*(dir|folder|root|path)/.test(words))
  )
    return 'certain';
  const spellings = [words, ...names.map((name) => words.replace(squash(name) || 'skill', 'skill'))];
  return spellings.some((spelling) => FOLDER_WORDS.test(spelling)) ? 'vague' : undefined;
}

/**
 * The shell would read `<skill-dir>/x` as two redirections. Returns text of the same length in which such a placeholder
 * is spelled `{skill-dir}`, and so is part of a word.
 */
export function maskAnglePlaceholders(text: string, names: string[]): string {
  return text.replace(/(?<!<)<(\w[\w ./-]{0,80})(?<! )>/g, (match, name: string, index: number) =>
    text[index + match.length] === '/' || classifyPlaceholder(name, names) === 'certain' || text.endsWith('cd ', index)
      ? `{${name.replace(/[ /]/g, '-')}}`
      : match,
  );
}

/** Whether `prefix` is the start of a path, and not of a URL, of a sentence, or of an expansion that is still open. */
function isPathPrefix(prefix: string): boolean {
  const withoutExpansions = prefix.replace(/\$\{(?:[^{}]|\{[^{}]*\})*\}|\$\([^()]*\)|`[^`]*`|\{[\w.-]+\}/g, '');
  return !/[\s:{}()`]/.test(withoutExpansions);
}

function* listAliasesByName(path: string, names: string[]): Generator<Alias> {
  for (const { index, 0: segment } of path.matchAll(/[^/]+/g)) {
    const prefix = path.slice(0, index).replace(/^\.\//, '');
    if (!names.includes(segment) || !isPathPrefix(prefix)) continue;
    const isInstalled =
      INSTALL_PREFIX.test(prefix) &&
      /skills?\b|plugin|path\/to/i.test(prefix.replaceAll('_', '-')) &&
      ![TMP_DIR, WORK_DIR, '$PWD'].some((dir) => isAtOrBelow(dir, prefix));
    yield { length: index + segment.length, kind: isInstalled ? 'installed' : 'named' };
  }
}

function spellHostPath(path: string): string[] {
  const home = homedir();
  const homes = isAtOrBelow(home, path) ? ['~', '$HOME', `\${HOME}`] : [];
  return [path, ...homes.map((spelling) => spelling + path.slice(home.length))];
}

/** Returns every way to read the start of `path` as the skill's folder, the most specific first. */
export function listAliases(path: string, { names, hostPaths }: FolderNames): Alias[] {
  if (isAtOrBelow(SKILL_DIR, path)) return [{ length: SKILL_DIR.length, kind: 'certain' }];
  const aliases: Alias[] = hostPaths
    .flatMap((hostPath) => (hostPath.startsWith('/') ? spellHostPath(hostPath) : []))
    .filter((hostPath) => isAtOrBelow(hostPath, path))
    .map(({ length }) => ({ length, kind: 'installed' }));
  aliases.push(...listAliasesByName(path, names));
  const [placeholder, ...texts] = PLACEHOLDER.exec(path) ?? EXAMPLE_PATH.exec(path) ?? [];
  const kind = classifyPlaceholder(texts.find(Boolean) ?? '', names);
  if (placeholder && kind) aliases.push({ length: placeholder.length, kind });
  return aliases;
}
