/** The files that a call starts with. They are examined when it arrives, and copied only once it has a worker. */

import type { EventLog } from '../broker/event-log.ts';
import { type FileRecord, importFiles } from '../broker/files/import-files.ts';
import { VirtualFs } from '../broker/files/virtual-fs.ts';
import { selectInputFiles } from '../changes/reserved-paths.ts';
import { FairSemaphore } from '../fair-semaphore.ts';
import { loadPersistentDirs, type PersistentDir } from './persistent-dirs.ts';
import type { ResolvedCall, RuntimeServices } from './services.ts';

/** Reading takes descriptors, buffers and the process's thread pool, and a caller may have a thousand calls waiting. */
const readers = new FairSemaphore(4);

/** Returns the files that the caller named, and those of a task's shared working directory. */
export async function copyInputFiles(
  services: RuntimeServices,
  resolved: ResolvedCall,
  kept: PersistentDir[],
  tree: VirtualFs,
  eventLog = resolved.execution.eventLog,
): Promise<FileRecord[]> {
  const { call, signal } = resolved.execution;
  // No call may start from a folder that a killed process has left half updated.
  if (call.files.length > 0) await services.changes.recover();
  const brought = await importFiles(tree, await selectInputFiles(services, call), eventLog, signal);
  return kept.length > 0 ? [...brought, ...(await loadPersistentDirs(services, resolved, kept, tree))] : brought;
}

/** Meets the same errors and limits as a copy would, and writes nothing. With `sizes`, the records have no hashes. */
export async function inspectInputFiles(
  services: RuntimeServices,
  resolved: ResolvedCall,
  what: 'hashes' | 'sizes',
  { kept = [], journal: eventLog = resolved.execution.eventLog }: { kept?: PersistentDir[]; journal?: EventLog } = {},
): Promise<FileRecord[]> {
  const { execution, skill, policy } = resolved;
  if (execution.call.files.length === 0 && kept.length === 0) return [];
  using _reader = await readers.acquire(execution.call.caller, execution.signal);
  const tree = new VirtualFs(skill.snapshot, policy.limits, eventLog);
  tree.importMode = what;
  return await copyInputFiles(services, resolved, kept, tree, eventLog);
}
