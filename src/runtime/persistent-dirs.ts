/** Decides which of a call's folders last: a skill's HOME, and the working directory of a task. */
import type { FileRecord } from '../broker/files/import-files.ts';
import { CorruptDataError, NewerFormatError } from '../broker/files/persistent/index-file.ts';
import { loadPersistentDir, type PersistentDirState, savePersistentDir } from '../broker/files/persistent/load-save.ts';
import { type ScannedFiles, scanFiles } from '../broker/files/scan.ts';
import { HOME_DIR, type PersistentRoot, QuotaError, type VirtualFs, WORK_DIR } from '../broker/files/virtual-fs.ts';
import { quoteForShell } from '../display-text.ts';
import { describeCause, SandboxError } from '../errors.ts';
import { toStoreError } from '../store/database.ts';
import { isDirect, type ResolvedCall, type RuntimeServices } from './services.ts';

export interface PersistentDir extends PersistentDirState {
  /** The command that empties it. */
  clearCommand: string;
}

const TITLES = { [HOME_DIR]: "The skill's kept HOME", [WORK_DIR]: "The task's working directory" };

export function listPersistentDirs(
  { store, policy: { tasks } }: RuntimeServices,
  { execution, skill, policy, origin }: ResolvedCall,
): PersistentDir[] {
  if (isDirect(execution) || skill.hostFunction) return [];
  const { caller, taskId } = execution.call;
  const dirs: PersistentDir[] = [];
  const add = (root: PersistentRoot, folder: string, clearCommand: string) =>
    dirs.push({ root, dir: folder, clearCommand, loaded: new Map() });
  if (policy.home === 'kept')
    add(HOME_DIR, store.homeDir(origin, skill.name, caller), `sandbox remove ${skill.name} --home`);
  if (tasks.workdir === 'shared' && taskId !== undefined)
    add(WORK_DIR, store.taskDir({ caller, taskId }), `sandbox tasks reset ${quoteForShell(taskId)}`);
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
  tree: VirtualFs,
): Promise<FileRecord[]> {
  const { signal } = resolved.execution;
  // Where the state lives is known only once it has been opened.
  store.database.get('SELECT 1');
  const { inMemoryReason: whyInMemory } = store.database;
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
      const copied = await loadPersistentDir(dir, tree, signal);
      if (dir.root === WORK_DIR) files = copied;
    } catch (error) {
      if (error instanceof QuotaError) throw addCleanupHint(error.limitError, dirs);
      if (!(error instanceof CorruptDataError || error instanceof NewerFormatError))
        throw toStoreError(store.dir, error);
      const remedy = error instanceof NewerFormatError ? 'Upgrade skill-sandbox' : `Restore ${dir.dir} from a backup`;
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
  { tree, files, isCutShort }: { tree: VirtualFs; files: ScannedFiles; isCutShort: boolean },
): Promise<PersistentRoot[]> {
  const saved: PersistentRoot[] = [];
  for (const dir of dirs) {
    const { root } = dir;
    const warn = (why: string) => eventLog.warn(`${TITLES[root]} has none of this run's changes. ${why}`);
    if (isCutShort) {
      warn('The run was cut short, so they may be incomplete.');
      continue;
    }
    try {
      const left = root === WORK_DIR ? files : await scanFiles(tree, root);
      await savePersistentDir(dir, tree, left, policy.limits, signal);
      saved.push(root);
    } catch (error) {
      warn(error instanceof SandboxError ? error.message : `They could not be stored: ${describeCause(error)}.`);
    }
  }
  return saved;
}
