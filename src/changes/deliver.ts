/** Decides where the files go that a run leaves in its working directory. */
import { accessSync, constants, existsSync, statSync } from 'node:fs';
import { mkdtemp } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import type { PlannedRun } from '../approvals/request.ts';
import type { Broker } from '../broker/broker.ts';
import type { Result } from '../broker/envelope.ts';
import { findEdits } from '../broker/files/edits.ts';
import { scanFiles } from '../broker/files/scan.ts';
import { WORK_DIR } from '../broker/files/virtual-fs.ts';
import { describeCause, SandboxError } from '../errors.ts';
import { formatPathList, resolveRealPath } from '../paths.ts';
import { LIMITS } from '../policy/limits.ts';
import { type PersistentDir, savePersistentDirs } from '../runtime/persistent-dirs.ts';
import type { ResolvedCall, RuntimeServices } from '../runtime/services.ts';
import { describeReason } from './change-set.ts';
import type { ReservedPaths } from './permissions.ts';
import { findReservedPaths, isServerFilesDir, NOTHING_RESERVED } from './reserved-paths.ts';
import { changeSetIdOf, type DeliveryResult, listUnsaved, NO_CHANGES, saveChanges } from './save.ts';

/** Found out before the run, so that no work is done only to be held. */
export function assertWritable(outDir: string): void {
  let nearest = resolve(outDir);
  while (!existsSync(nearest)) nearest = dirname(nearest);
  try {
    if (!statSync(nearest).isDirectory()) throw new Error('a file is in its way');
    accessSync(nearest, constants.W_OK);
  } catch (error) {
    throw new SandboxError(
      'INVALID_INPUT',
      `Files cannot be saved to ${outDir}: ${describeCause(error)}.`,
      'Give --out a folder that you can write to.',
    );
  }
}

export interface Delivery {
  broker: Broker;
  kept: PersistentDir[];
  isStopped: boolean;
  result: Result;
  /** What ran, for a person who is asked about its changes. */
  question: PlannedRun;
}

/** Undefined if the call has none. */
async function chooseOutDir(
  { execution: { call, meta } }: ResolvedCall,
  reserved: ReservedPaths,
): Promise<string | undefined> {
  const usual = call.defaultOutDir?.(meta.executionId);
  if (call.filesFrom) return usual;
  if (call.outDir || !usual) return call.outDir;
  // Someone who works inside a skill's folder has not asked for its files to go there, and should not lose them.
  return reserved.has(await resolveRealPath(resolve(usual))) ? mkdtemp(join(tmpdir(), 'sandbox-out-')) : usual;
}

export async function deliverFiles(
  services: RuntimeServices,
  resolved: ResolvedCall,
  delivery: Delivery,
): Promise<DeliveryResult> {
  const { broker, kept, isStopped, result, question } = delivery;
  const { execution, skill } = resolved;
  const { call, meta, eventLog } = execution;
  const { error, skillCode } = result;
  const tree = broker.files;
  const willRunAgain = error && resolved.isProvisional?.({ code: error.code, message: error.message, skillCode });
  // A run that dies of a refused write has been cut short as well.
  const isCutShort = isStopped || Object.values(LIMITS).some(({ code }) => code === error?.code);
  if (meta.attempts > 1 || execution.purpose === 'fallback')
    await services.changes.discardHeld(changeSetIdOf(execution));

  const files = await scanFiles(tree, WORK_DIR);
  const keptRoots =
    kept.length > 0 && !willRunAgain ? await savePersistentDirs(resolved, kept, { tree, files, isCutShort }) : [];
  const all = findEdits(tree, WORK_DIR, files);
  if (all.length === 0) return NO_CHANGES;

  const { location } = skill;
  const reserved = isServerFilesDir(services, call.filesFrom)
    ? NOTHING_RESERVED
    : await findReservedPaths(services, [location.folder ?? location.file]);
  const outDir = await chooseOutDir(resolved, reserved);
  const folder = outDir && (await resolveRealPath(resolve(outDir)));

  // A deletion reaches the host only where the file came from the same place in the output folder.
  const edits = all.filter(({ path, source, entry }) => entry || (folder && source === join(folder, path)));
  const applying = new Set(edits);
  const copies = all.filter((edit) => !applying.has(edit) && edit.source && edit.original?.kind !== 'directory');
  if (copies.length > 0) {
    const paths = formatPathList(copies.map(({ path }) => path));
    eventLog.warn(`The skill removed its copy of ${copies.length} of your files. Yours remain: ${paths}.`);
  }
  if (edits.length === 0) return NO_CHANGES;

  if (!outDir || !folder) {
    const listed = listUnsaved(edits);
    if (keptRoots.includes(WORK_DIR)) return { ...NO_CHANGES, files: listed };
    const reason = describeReason({ kind: 'no-folder' });
    eventLog.warn(`The files that the skill wrote were discarded: ${reason}.`);
    return { files: listed, changes: { state: 'discarded', reasons: [reason] }, outDir: null };
  }
  const ending = isCutShort ? 'stopped' : willRunAgain ? 'retried' : error ? 'failed' : 'succeeded';
  return saveChanges(services, resolved, {
    tree,
    files,
    edits,
    folder,
    outDir: resolve(outDir),
    reserved,
    ending,
    question,
  });
}
