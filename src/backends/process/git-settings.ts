/** Configures git in a sandbox. In a workspace it has the user's identity, and leaves the repository's upkeep to them. */
import { execFile } from 'node:child_process';
import { readFile } from 'node:fs/promises';
import { homedir } from 'node:os';
import { delimiter, join, resolve } from 'node:path';
import type { Workspace } from '../../broker/workspace/workspace.ts';
import { findRealPath, listSearchPath } from '../../paths.ts';
import type { LoadedFile } from './driver.ts';
import { CALL_DIR } from './layout.ts';

export interface GitSettings {
  files: LoadedFile[];
  env: Record<string, string>;
}

const CONFIG_PATH = `${CALL_DIR}/gitconfig`;
const IGNORE_PATH = `${CALL_DIR}/gitignore`;
const TEMPLATE_DIR = `${CALL_DIR}/git-template`;
/**
 * git's own template has 700 lines of sample hooks, which a person would have to read to approve a new repository. This
 * one has only the folders that scripts expect. git copies no name that starts with a dot.
 */
const TEMPLATE_FILES = ['hooks/.keep', 'info/exclude'];
const TIMEOUT_MS = 5000;
const IDENTITY_KEY = /^(user|author|committer)\.(name|email)$/;
const IDENTITY_VARIABLE = /^GIT_(AUTHOR|COMMITTER)_(NAME|EMAIL)$/;
/** Other GIT_ variables, as in a hook, would select the wrong repository. */
const INHERITED_VARIABLE = /^(HOME|XDG_CONFIG_HOME|GIT_CONFIG_.*)$/;

/** These override the repository's own settings. */
const OVERRIDES = [
  // Repacking would turn one commit into a change of every object.
  'gc.auto=0',
  'maintenance.auto=false',
  'gc.worktreePruneExpire=never',
  // These would store what git has seen in the sandbox, where some files are hidden, for the user's git to rely on.
  'core.untrackedCache=false',
  'core.fsmonitor=false',
  // The host must be able to read the index from one file.
  'core.splitIndex=false',
  // The user's keys are not in the sandbox.
  'commit.gpgSign=false',
  'tag.gpgSign=false',
  'tag.forceSignAnnotated=false',
];

/** What `git lfs install` sets. Without it, git would commit a large file itself in place of its pointer. */
const LFS_FILTER =
  '[filter "lfs"]\nclean = git-lfs clean -- %f\nsmudge = git-lfs smudge -- %f\nprocess = git-lfs filter-process\nrequired = true\n';

interface Setting {
  /** It comes from the user's or the system's files, and not from the project. */
  isUsers: boolean;
  key: string;
  value: string;
}

/** `git config` only reads files: it starts no program that they name. Without a working git, there are no settings. */
async function readHostSettings(workspace: Workspace): Promise<Setting[]> {
  const { cwd } = workspace;
  const searchPath = listSearchPath().filter((dir) => !workspace.contains(findRealPath(dir) ?? dir));
  const inherited = Object.entries(process.env).filter(([name]) => INHERITED_VARIABLE.test(name));
  const env = { ...Object.fromEntries(inherited), PATH: searchPath.join(delimiter) || '/usr/bin' };
  const keys = '^((user|author|committer)\\.(name|email)|core\\.excludesfile|filter\\.lfs\\.clean)$';
  const args = ['config', '--null', '--show-scope', '--get-regexp', keys];
  const output = await new Promise<string>((done) =>
    execFile('git', args, { cwd, env, timeout: TIMEOUT_MS, killSignal: 'SIGKILL' }, (error, text) =>
      done(error ? '' : text),
    ),
  );
  return Array.from(output.matchAll(/(\w+)\0([\w.]+)\n([^\0]*)\0/g), ([, scope, key = '', value = '']) => ({
    isUsers: scope === 'global' || scope === 'system',
    key,
    value,
  }));
}

/** Matches at least the names that the last part of an ignore pattern does. */
function toNamePattern(line: string): string {
  const name =
    line
      .replace(/^!|(?<!\\)\s+$/g, '')
      .split('/')
      .findLast((part) => /[^*]/.test(part)) ?? '*';
  const convert = (part: string) =>
    part[0] === '*' ? '.*' : /^(\?|\[.+)/.test(part) ? '.' : RegExp.escape(part.slice(-1));
  return name.replace(/\*+|\\.|\[.[^\]]*\]|./gsu, convert);
}

/**
 * Returns the lines of the user's global ignore file that match a name in the workspace. Without them, `git add -A` would
 * commit what the user never would. The other lines are left out, because they tell of other projects.
 */
async function selectIgnoreLines(workspace: Workspace, settings: Setting[]): Promise<string[]> {
  const configured = settings.findLast(({ key, isUsers }) => isUsers && key === 'core.excludesfile')?.value;
  const fallback = join(process.env.XDG_CONFIG_HOME || join(homedir(), '.config'), 'git/ignore');
  const path = resolve(homedir(), (configured ?? fallback).replace(/^~\//, ''));
  const text = await readFile(path, 'utf8').catch(() => '');
  const lines = text.split(/^\ufeff|\r?\n/).filter((line) => /^[^#]/.test(line) && line.trim());
  if (lines.length === 0) return [];
  const toRegExp = (some: string[]) => new RegExp(`^(?:${some.map(toNamePattern).join('|')})$`, 'isu');
  const anyLine = toRegExp(lines);
  const names = new Set<string>();
  for (const dir of workspace.listAllDirs())
    for (const name of workspace.list(dir).keys()) if (anyLine.test(name)) names.add(name);
  return lines.filter((line) => names.values().some(RegExp.prototype.test.bind(toRegExp([line]))));
}

function formatSetting({ key, value }: Pick<Setting, 'key' | 'value'>): string {
  const [section, name] = key.split('.');
  return `[${section}]\n${name} = "${value.replace(/["\\]/g, '\\$&').replaceAll('\n', '\\n')}"\n`;
}

/** git's system settings have the lowest priority, so a skill's or a repository's own identity wins over these. */
export async function createGitSettings(workspace: Workspace | undefined): Promise<GitSettings> {
  const toFile = (path: string, text: string) => ({ path, bytes: Buffer.from(text), mode: 0o444 });
  const defaults = '[user]\nname = Skill\nemail = skill@sandbox.invalid\n[include]\npath = /etc/gitconfig\n';
  if (!workspace) return { files: [toFile(CONFIG_PATH, defaults)], env: { GIT_CONFIG_SYSTEM: CONFIG_PATH } };

  const settings = await readHostSettings(workspace);
  const { EMAIL } = process.env;
  const identity = [...(EMAIL ? [{ key: 'user.email', value: EMAIL }] : []), ...settings];
  const config = [
    defaults,
    ...new Map(
      identity.filter(({ key }) => IDENTITY_KEY.test(key)).map((each) => [each.key, formatSetting(each)]),
    ).values(),
    `[safe]\ndirectory = *\n[core]\nexcludesFile = ${IGNORE_PATH}\n[init]\ntemplateDir = ${TEMPLATE_DIR}\n`,
    settings.some(({ key }) => key === 'filter.lfs.clean') ? LFS_FILTER : '',
  ];
  const ignored = await selectIgnoreLines(workspace, settings);
  const variables = Object.entries(process.env).filter(([name, value]) => value && IDENTITY_VARIABLE.test(name));
  return {
    files: [
      ...TEMPLATE_FILES.map((path) => toFile(`${TEMPLATE_DIR}/${path}`, '')),
      toFile(CONFIG_PATH, config.join('')),
      toFile(IGNORE_PATH, `${ignored.join('\n')}\n`),
    ],
    env: {
      ...(Object.fromEntries(variables) as Record<string, string>),
      GIT_CONFIG_SYSTEM: CONFIG_PATH,
      GIT_CONFIG_PARAMETERS: OVERRIDES.map((setting) => `'${setting}'`).join(' '),
    },
  };
}
