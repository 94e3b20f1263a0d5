/** Gives the hint for a file that a skill did not find. The advice depends on whose file it would have been. */
import { posix } from 'node:path';
import { followLinks } from '../../broker/workspace/follow-links.ts';
import { type Hint, howToIncludeFolder, howToPassFile } from '../../hints.ts';
import { HOME_DIR, SKILL_DIR, TMP_DIR } from '../../sandbox-paths.ts';
import type { FailedRun } from './failed-run.ts';
import { describeAbsent, describeWriteOutside, findUnreachableHint } from './missing-in-workspace.ts';

/** Each captures the path. */
const MISSING_PATH = [
  // Python's interpreter, Python, and Node. An error with two paths, as from a rename, does not say which is missing.
  /can't open file '([^'\n]+)': \[Errno 2\]/,
  /No such file or directory: ['"]([^'"\n]+)['"](?! ->)/,
  /ENOENT: no such file or directory, \w+ '([^'\n]+)'(?! ->)/,
  /Cannot find module '([./][^'\n]*)'/,
  // Shells and most command-line programs.
  /['‘]([^'’\n]{1,300})['’]: No such file or directory/,
  /(?:^|: )([^:\n]{1,300}): No such file or directory/m,
  // A script's own check.
  /\b(?:file|folder|directory|path|input) (?:was )?(?:not found|does not exist): ['"]?([^\s'"]{1,300})/i,
  /(?:^|[\s'"])([\w./~-]{1,300}\.[a-z]\w{0,4})['"]?:? (?:was |is )?(?:not found|does not exist)/m,
];
/** The call that failed was one that creates a file, so it is the file's folder that is missing. */
const WAS_WRITING =
  /open\(.*, *(mode=)?['"][wax][bt+]*['"]|\b(write_text|write_bytes|savefig|save|mkdir|writeFile(Sync)?)\b|cannot (create|touch)/;
const SCRIPT_FILE = /\.(py|sh|bash|[cm]?[jt]s)$/;
/** A name from a skill goes into a hint only if it cannot hold a sentence. */
const PLAIN_PATH = /^[\w./-]{1,100}$/;

const findByBasename = (paths: string[], path: string) =>
  paths.find((each) => posix.basename(each) === posix.basename(path) && PLAIN_PATH.test(each));
const below = (dir: string, path: string) => (path.startsWith(`${dir}/`) ? path.slice(dir.length + 1) : undefined);

function describeMissingSkillFile(path: string, { spec: { skill } }: FailedRun): Hint | string {
  if (skill.location.folder === undefined)
    return (entryPoint) => `The script was loaded alone. If that file is beside it, ${howToIncludeFolder(entryPoint)}.`;
  const files = [...skill.snapshot.files.keys()];
  const namesake = findByBasename(files, path);
  return namesake
    ? `The skill has no file at that path, but it has ${SKILL_DIR}/${namesake}.`
    : "The skill's folder has no such file. Check the path against the skill's instructions.";
}

/** Returns the path that an error calls missing, as it is written there. */
export function findMissingPath(lastError: string): string | undefined {
  // Python uses the same words for a program that it cannot start.
  if (/in _execute_child/.test(lastError)) return undefined;
  return MISSING_PATH.map((pattern) => pattern.exec(lastError)?.[1]).find(Boolean);
}

export function findMissingFileHint(lastError: string, run: FailedRun): Hint | string | undefined {
  const written = findMissingPath(lastError);
  if (!written) return undefined;
  const { spec, broker, invocation } = run;
  const { cwd, workspace } = broker.files;
  const path = posix.resolve(cwd, written);
  const inputs = [...broker.files.originals.keys()].flatMap((each) =>
    workspace?.kindOf(each) ? [] : (below(cwd, each) ?? []),
  );
  const skillFiles = [...spec.skill.snapshot.files.keys()];
  const relative = below(cwd, path);
  const isNamedByCaller = [spec.command ?? '', ...invocation.args, String(invocation.input ?? '')].some(
    (text) => text.includes(written) || (relative !== undefined && text.includes(relative)),
  );

  const isImport = lastError.includes(`Cannot find module '${written}'`) && written.startsWith('.');
  if (below(SKILL_DIR, path) && WAS_WRITING.test(lastError))
    return 'The skill tried to write in its own folder, which is read-only. Have it write to the working directory.';
  if (isImport || below(SKILL_DIR, path)) return describeMissingSkillFile(path, run);
  // The file was there at the start, so the skill has moved it or has changed its directory.
  if (relative !== undefined && inputs.includes(relative)) return undefined;
  const kind = workspace && followLinks(workspace, path).kind;
  if (kind === 'file' || kind === 'directory') return undefined;
  const isRedirection = new RegExp(`>\\s*['"]?${RegExp.escape(written)}`).test(spec.command ?? '');
  const isWrite = isRedirection || WAS_WRITING.test(lastError);
  if (isWrite && kind === 'outside' && ![TMP_DIR, HOME_DIR].some((dir) => below(dir, path)))
    return describeWriteOutside;
  if (isWrite)
    return 'The folder in which the skill tried to write does not exist. Create it first, or give a path directly in the working directory.';

  const input = findByBasename(inputs, path);
  if (input) return `A file of that name was passed. Give the skill its path in the working directory: ${input}`;
  if (below(HOME_DIR, path))
    return `The skill's HOME is not the user's, and ${spec.policy.home === 'kept' ? 'holds only what its earlier calls left there' : 'starts empty. To keep what one call writes there for the next, the policy needs "home: kept"'}.`;
  if (relative === undefined && !isNamedByCaller && !workspace?.contains(path))
    return "The skill expects a path that the sandbox does not have. It cannot see the host's files.";
  const unreachable = workspace && findUnreachableHint(path, workspace);
  if (unreachable) return unreachable;

  const own = relative && skillFiles.find((file) => PLAIN_PATH.test(file) && `/${file}`.endsWith(`/${relative}`));
  if (own) {
    const problem = 'That is a file of the skill, and the working directory is elsewhere.';
    if (isNamedByCaller) return `${problem} Its path is ${SKILL_DIR}/${own}`;
    return `${problem} Run the script as a command that starts with: cd ${posix.join(SKILL_DIR, own.slice(0, -relative.length), '.').replace(/\/$/, '')} &&`;
  }
  const isSkillScript = (file: string) =>
    posix.basename(file) === posix.basename(path) ||
    (file.includes('/') && posix.dirname(file) === posix.dirname(relative ?? path));
  if (SCRIPT_FILE.test(path) && skillFiles.some(isSkillScript)) return describeMissingSkillFile(path, run);
  if (workspace) return describeAbsent(workspace);
  return (entryPoint) =>
    `The skill sees only its own files and those that are passed to the call. If that file is one of yours, ${howToPassFile(entryPoint)}${entryPoint === 'inputOnly' ? '' : ', and give the skill its path in the working directory'}.`;
}
