/** Decides which of a call's folders last: a skill's HOME, and the working directory of a task. */
import type { FileRecord } from '../broker/files/bring-in.ts';
import { type KeptFolder, load, save } from '../broker/files/kept/folder.ts';
import { Damaged, TooNew } from '../broker/files/kept/index-file.ts';
import { type ScannedFiles, scanFiles } from '../broker/files/scan.ts';
import { FileError, type FileTree, HOME, type Root, WORKDIR } from '../broker/files/tree.ts';
import { causeOf, SandboxError } from '../errors.ts';
import { shellWord } from '../plain-text.ts';
import { storeError } from '../store/database.ts';
import { isDirect, type ResolvedCall, type RuntimeServices } from './execution.ts';

export interface PersistentDir extends KeptFolder {
  /** The command that empties it. */
  clearCommand: string;
}

const TITLES = { [HOME]: "The skill's kept HOME", [WORKDIR]: "The task's working directory" };

export function listPersistentDirs(
  { store, policy: { tasks } }: RuntimeServices,
  { execution, skill, policy, origin }: ResolvedCall,
): PersistentDir[] {
  if (isDirect(execution) || skill.hostFunction) return [];
  const { caller, taskId } = execution.call;
  const dirs: PersistentDir[] = [];
  const add = (root: Root, folder: string, clearCommand: string) =>
    dirs.push({ root, folder, clearCommand, loaded: new Map() });
  if (policy.home === 'kept')
    add(HOME, store.homeFolder(origin, skill.name, caller), `sandbox remove ${skill.name} --home`);
  if (tasks.workdir === 'shared' && taskId !== undefined)
    add(WORKDIR, store.taskFolder({ caller, taskId }), `sandbox tasks reset ${shellWord(taskId)}`);
  return dirs;
}

/** A skill that its kept files leave no room for cannot make room itself. */
export function addCleanupHint(error: SandboxError, dirs: PersistentDir[]): SandboxError {
  if (error.code !== 'DISK_LIMIT') return error;
  const hints = dirs
    .filter(({ loaded }) => loaded.size > 0)
    .map(({ root, clearCommand }) => `${TITLES[root]} counts too, and \`${clearCommand}\` clears it.`);
  return new SandboxError(error.code, error.message, [error.hint, ...hints].join(' '), error.details);
}

/** Fills the tree, after the caller's own files. Returns the files that this adds to the working directory. */
export async function loadPersistentDirs(
  { store }: RuntimeServices,
  resolved: ResolvedCall,
  dirs: PersistentDir[],
  tree: FileTree,
): Promise<FileRecord[]> {
  const { eventLog, signal } = resolved.execution;
  // Where the state lives is known only once it has been opened.
  store.database.get('SELECT 1');
  const { whyInMemory } = store.database;
  if (whyInMemory) {
    const message = `The policy keeps this call's files, and there is nowhere to keep them: ${whyInMemory}.`;
    throw new SandboxError(
      'STORE_UNAVAILABLE',
      message,
      'Name a folder that you can write to, with --state or SANDBOX_STATE.',
    );
  }

  let files: FileRecord[] = [];
  for (const dir of dirs) {
    try {
      const copied = await load(dir, tree, signal);
      if (dir.root === WORKDIR) files = copied;
    } catch (error) {
      if (error instanceof FileError && error.code === 'ENOSPC' && eventLog.cause)
        throw addCleanupHint(eventLog.cause, dirs);
      if (!(error instanceof Damaged || error instanceof TooNew)) throw storeError(store.folder, error);
      const remedy = error instanceof TooNew ? 'Upgrade skill-sandbox' : `Restore ${dir.folder} from a backup`;
      const hint = `${remedy}, or start empty with \`${dir.clearCommand}\`.`;
      throw new SandboxError('STORE_UNAVAILABLE', `${TITLES[dir.root]} cannot be read: ${error.message}.`, hint);
    }
  }
  return files;
}

/** `files` are those of the working directory. Returns the folders that were kept. The others get a warning. */
export async function savePersistentDirs(
  { execution: { eventLog, signal }, policy }: ResolvedCall,
  dirs: PersistentDir[],
  { tree, files, isCutShort }: { tree: FileTree; files: ScannedFiles; isCutShort: boolean },
): Promise<Root[]> {
  const saved: Root[] = [];
  for (const dir of dirs) {
    const { root } = dir;
    const warn = (why: string) => eventLog.warn(`${TITLES[root]} has none of this run's changes. ${why}`);
    if (isCutShort) {
      warn('The run was cut short, so they may be incomplete.');
      continue;
    }
    try {
      const left = root === WORKDIR ? files : await scanFiles(tree, root);
      await save(dir, tree, left, policy.limits, signal);
      saved.push(root);
    } catch (error) {
      warn(error instanceof SandboxError ? error.message : `They could not be stored: ${causeOf(error)}.`);
    }
  }
  return saved;
}
