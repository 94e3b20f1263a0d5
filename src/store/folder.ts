/** Chooses the state folder, and keeps other users of the machine out of it. */
import { chmodSync, existsSync, lstatSync, mkdirSync, readdirSync, type Stats, statSync } from 'node:fs';
import { join } from 'node:path';
import { SandboxError } from '../errors.ts';

export const DATABASE_FILE = 'state.db';
export const PROBE_FILE = 'state.db-probe';
export const RESERVE_FOLDER = 'reserve';

/** Everything that the product puts at the top of a state folder. */
const FILES = [DATABASE_FILE, 'state.db-wal', 'state.db-shm', PROBE_FILE, 'store.key'];
const FOLDERS = ['changes', 'dependencies', 'files', 'homes', 'no-skills', 'processes', 'tasks', RESERVE_FOLDER];
/** A project has a folder of this name too, so its mode is left alone. Each added skill in it is private by itself. */
const SKILLS = 'skills';
/** What a file system or a tool may leave in a folder that is otherwise empty. */
const INCIDENTAL = ['lost+found', '.DS_Store', '.gitignore', '.gitkeep'];

const [OF_OTHERS, STICKY] = [0o077, 0o1000];
const user = () => Number(process.geteuid?.());
const isOpen = ({ mode }: Stats) => (mode & OF_OTHERS) !== 0;
const peek = (path: string) => lstatSync(path, { throwIfNoEntry: false });
const namesIn = (folder: string) =>
  statSync(folder, { throwIfNoEntry: false })?.isDirectory() ? readdirSync(folder) : [];
/** Inside its subfolders, the product names everything by a hash or a random id. */
export const isGeneratedName = (name: string): boolean => /^([0-9a-f]{8}|\.)/.test(name);

/**
 * In a folder such as /tmp, another user could create one of the state's files first, so the state gets a subfolder.
 * A state that is in such a folder already stays there.
 */
export function stateFolderIn(folder: string): string {
  try {
    const { mode } = statSync(folder);
    const isPublic = (mode & STICKY) !== 0 && (mode & 0o022) !== 0;
    const hasOwnState = () => peek(join(folder, DATABASE_FILE))?.uid === user();
    return isPublic && !hasOwnState() ? join(folder, `skill-sandbox-${user()}`) : folder;
  } catch {
    // Opening the store creates the folder, or reports what is wrong with it.
    return folder;
  }
}

function closeToOthers(path: string): void {
  const stats = statSync(path, { throwIfNoEntry: false });
  if (stats && isOpen(stats)) chmodSync(path, stats.mode & 0o7700);
}

/** Links are not followed, and a file with a second name is left alone, as both may lead out of the state. */
function closeTree(path: string): void {
  const stats = peek(path);
  if (stats?.uid !== user() || !(stats.isDirectory() || (stats.isFile() && stats.nlink === 1))) return;
  closeToOthers(path);
  for (const name of namesIn(path)) closeTree(join(path, name));
}

function refuse(problem: string): never {
  const hint = 'Name a new or empty folder of your own, with --state or SANDBOX_STATE.';
  throw new SandboxError('STORE_UNAVAILABLE', problem, hint);
}

function requireTrustedOwners(folder: string): void {
  for (const path of [folder, ...[...FILES, ...FOLDERS, SKILLS].map((name) => join(folder, name))]) {
    const owner = (path === folder ? statSync(path) : peek(path))?.uid ?? user();
    if (owner !== user() && owner !== 0)
      refuse(`${path} belongs to another user (uid ${owner}), who could read and change the state.`);
  }
}

/** The product deletes what has expired in its subfolders, so it must not adopt one that holds something else. */
function requireFreeNames(folder: string): void {
  for (const name of FOLDERS)
    if (!namesIn(join(folder, name)).every(isGeneratedName))
      refuse(`${folder} cannot hold the state, which needs the name "${name}" that another folder there has.`);
}

/**
 * A folder that holds only the state loses its group's and others' permissions, with everything below it. One that holds
 * anything else, or that root provides, keeps its mode, and the state's own entries in it are closed instead.
 */
export function makePrivate(folder: string): void {
  const stats = statSync(folder);
  const database = peek(join(folder, DATABASE_FILE));
  // Root is administering another user's state. Anything that it created here would lock that user out.
  if (user() === 0 && stats.uid !== 0 && database?.uid === stats.uid) return;
  requireTrustedOwners(folder);
  if (!database) requireFreeNames(folder);

  const skills = join(folder, SKILLS);
  const holdsOnlyState = () =>
    readdirSync(folder).every((name) => [...FILES, ...FOLDERS, SKILLS, ...INCIDENTAL].includes(name)) &&
    namesIn(skills).every(isGeneratedName);
  const wasOpen = isOpen(stats);
  const isShared = wasOpen && (stats.uid !== user() || (stats.mode & STICKY) !== 0 || !holdsOnlyState());
  if (wasOpen && !isShared) for (const path of [folder, skills]) closeToOthers(path);

  for (const name of [...FILES, ...FOLDERS]) {
    const path = join(folder, name);
    // Created now, so that no later writer has to remember the mode.
    if (isShared && FOLDERS.includes(name) && !existsSync(path)) mkdirSync(path, { recursive: true, mode: 0o700 });
    const entry = statSync(path, { throwIfNoEntry: false });
    if (entry?.uid !== user() || !(isOpen(entry) || (wasOpen && !isShared))) continue;
    closeToOthers(path);
    // A change set keeps the modes of the files that it would restore.
    if (name !== 'changes') for (const child of namesIn(path).filter(isGeneratedName)) closeTree(join(path, child));
  }
  for (const name of wasOpen ? namesIn(skills) : [])
    if (/^[0-9a-f]{64}$/.test(name) && isOpen(lstatSync(join(skills, name)))) closeTree(join(skills, name));
}
