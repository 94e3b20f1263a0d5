/** Loads and saves the directories that outlive a call: a skill's HOME, and a task's shared working directory. */

import { QuotaError } from '../broker/files/errors.ts';
import type { FileRecord } from '../broker/files/import-files.ts';
import { CorruptDataError, NewerFormatError } from '../broker/files/persistent/index-file.ts';
import { loadPersistentDir, type PersistentDirState, savePersistentDir } from '../broker/files/persistent/load-save.ts';
import { type ScannedFiles, scanFiles } from '../broker/files/scan.ts';
import type { PersistentRoot, VirtualFs } from '../broker/files/virtual-fs.ts';
import { quoteForShell } from '../display-text.ts';
import { describeCause, SandboxError } from '../errors.ts';
import { type Hint, HintedError, hintFor } from '../hints.ts';
import { HOME_DIR, WORK_DIR } from '../sandbox-paths.ts';
import { toStoreError } from '../store/database.ts';
import type { Store } from '../store/store.ts';
import { isDirect, type ResolvedCall, rootOf } from './execution.ts';
import type { RuntimeServices } from './services.ts';

export interface PersistentDir extends PersistentDirState {
  /** The CLI command that empties the directory, for hints. */
  clearCommand: string;
}

const TITLES = { [HOME_DIR]: "The skill's kept HOME", [WORK_DIR]: "The task's working directory" };

export function listPersistentDirs(
  { store, policy: { tasks } }: RuntimeServices,
  resolved: ResolvedCall,
  hasWorkspace: boolean,
): PersistentDir[] {
  const { call, skill, policy, origin } = resolved;
  if (isDirect(resolved) || skill.hostFunction) return [];
  const { caller, taskId } = call;
  const dirs: PersistentDir[] = [];
  const add = (root: PersistentRoot, dir: string, clearCommand: string) =>
    dirs.push({ root, dir, clearCommand, loaded: new Map() });
  if (policy.home === 'kept')
    add(HOME_DIR, store.homeDir(origin, skill.homeName, caller), `sandbox remove ${skill.name} --home`);
  if (tasks.workdir === 'shared' && taskId !== undefined && !hasWorkspace)
    add(WORK_DIR, store.taskDir({ caller, taskId }), `sandbox tasks reset ${quoteForShell(taskId)}`);
  return dirs;
}

/** Persistent files count against the disk limit, and a skill that has no room to run cannot delete them itself. */
export function addCleanupHint(error: SandboxError, dirs: PersistentDir[]): SandboxError {
  if (error.code !== 'DISK_LIMIT') return error;
  const hints = dirs
    .filter(({ loaded }) => loaded.size > 0)
    .map(({ root, clearCommand }) => `${TITLES[root]} counts too, and \`${clearCommand}\` clears it.`);
  const hint: Hint = (entryPoint) => [...hints, hintFor(error, entryPoint)].join(' ');
  return new HintedError(error.code, error.message, hint, error.details);
}

function assertStateOnDisk({ database }: Store): void {
  // The database opens on first use, and only then knows whether it had to fall back to memory.
  database.get('SELECT 1');
  if (!database.inMemoryReason) return;
  const message = `The policy keeps this call's files, and there is nowhere to keep them: ${database.inMemoryReason}.`;
  const hint = 'Name a folder that you can write to, with --state or SANDBOX_STATE.';
  throw new SandboxError('STORE_UNAVAILABLE', message, hint);
}

/** Call this after the caller's own files are in `tree`. Returns the files that it adds to the working directory. */
export async function loadPersistentDirs(
  store: Store,
  dirs: PersistentDir[],
  tree: VirtualFs,
  signal: AbortSignal,
): Promise<FileRecord[]> {
  if (dirs.length > 0) assertStateOnDisk(store);
  let workDirFiles: FileRecord[] = [];
  for (const dir of dirs) {
    try {
      const files = await loadPersistentDir(dir, tree, signal);
      if (dir.root === WORK_DIR) workDirFiles = files;
    } catch (error) {
      if (error instanceof QuotaError) throw addCleanupHint(error.limitError, dirs);
      if (!(error instanceof CorruptDataError || error instanceof NewerFormatError))
        throw toStoreError(store.dir, error);
      const remedy = error instanceof NewerFormatError ? 'Upgrade skill-sandbox' : `Restore ${dir.dir} from a backup`;
      const hint = `${remedy}, or start empty with \`${dir.clearCommand}\`.`;
      throw new SandboxError('STORE_UNAVAILABLE', `${TITLES[dir.root]} cannot be read: ${error.message}.`, hint);
    }
  }
  return workDirFiles;
}

/** `files` is a scan of the working directory. Returns the directories that were saved, and warns about the others. */
export async function savePersistentDirs(
  resolved: ResolvedCall,
  dirs: PersistentDir[],
  { tree, files, isCutShort }: { tree: VirtualFs; files: ScannedFiles; isCutShort: boolean },
): Promise<PersistentRoot[]> {
  const { policy, eventLog, signal } = resolved;
  // Neither a dry run nor a skill that it calls may leave files for a later call to find.
  if (rootOf(resolved).call.dryRun) return [];
  const saved: PersistentRoot[] = [];
  for (const dir of dirs) {
    const { root } = dir;
    const warn = (reason: string) => eventLog.warn(`${TITLES[root]} has none of this run's changes. ${reason}`);
    if (isCutShort) {
      warn('The run was cut short, so they may be incomplete.');
      continue;
    }
    try {
      const scanned = root === WORK_DIR ? files : await scanFiles(tree, root, signal);
      await savePersistentDir(dir, tree, scanned, policy.limits, signal);
      saved.push(root);
    } catch (error) {
      warn(error instanceof SandboxError ? error.message : `They could not be stored: ${describeCause(error)}.`);
    }
  }
  return saved;
}
