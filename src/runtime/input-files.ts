/** Reads a call's input files. They are checked when the call arrives, but copied only once it has a sandbox. */
import { type FileRecord, importFiles } from '../broker/files/import-files.ts';
import { VirtualFs } from '../broker/files/virtual-fs.ts';
import { selectInputFiles } from '../changes/reserved-paths.ts';
import { FairSemaphore } from '../fair-semaphore.ts';
import type { ResolvedCall } from './execution.ts';
import { loadPersistentDirs, type PersistentDir } from './persistent-dirs.ts';
import type { RuntimeServices } from './services.ts';

/** Reading takes descriptors, buffers and the process's thread pool, and a caller may have a thousand calls waiting. */
const readers = new FairSemaphore(4);

/** Copies the caller's files and the persistent directories into `tree`. Returns the files in the working directory. */
export async function copyInputFiles(
  services: RuntimeServices,
  { call, eventLog, signal }: ResolvedCall,
  persistentDirs: PersistentDir[],
  tree: VirtualFs,
): Promise<FileRecord[]> {
  // A killed process may have left a change set half applied, and no call may read that state.
  if (call.files.length > 0) await services.changes.recover();
  const imported = await importFiles(tree, await selectInputFiles(services, call), eventLog, signal);
  return [...imported, ...(await loadPersistentDirs(services.store, persistentDirs, tree, signal))];
}

/** A dry run of `copyInputFiles`, with the same errors and limits. In the mode `sizes`, the records have no hashes. */
export async function inspectInputFiles(
  services: RuntimeServices,
  resolved: ResolvedCall,
  mode: 'hashes' | 'sizes',
  persistentDirs: PersistentDir[] = [],
): Promise<FileRecord[]> {
  const { call, skill, policy, eventLog, signal } = resolved;
  if (call.files.length === 0 && persistentDirs.length === 0) return [];
  using _reader = await readers.acquire(call.caller, signal);
  const tree = new VirtualFs(skill.snapshot, policy.limits, eventLog, mode);
  return await copyInputFiles(services, resolved, persistentDirs, tree);
}
