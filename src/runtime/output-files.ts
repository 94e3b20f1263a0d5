/** The pipeline's last step: saves what a run wrote to its persistent directories and the caller's output directory. */
import { scanWorkDir } from '../broker/files/edits.ts';
import type { VirtualFs } from '../broker/files/virtual-fs.ts';
import { describeReason } from '../changes/change-set.ts';
import { deliverFiles } from '../changes/deliver.ts';
import type { Permissions } from '../changes/hold.ts';
import { findReservedPaths, isServerFilesDir, NOTHING_RESERVED } from '../changes/reserved-paths.ts';
import { type DeliveryResult, NO_CHANGES } from '../changes/save.ts';
import { LIMITS, type Limits } from '../policy/limits.ts';
import { WORK_DIR } from '../sandbox-paths.ts';
import { type Execution, findFailedCall, type ResolvedCall, rootOf } from './execution.ts';
import { type PersistentDir, savePersistentDirs } from './persistent-dirs.ts';
import type { RunReport } from './runner.ts';
import { openSavingDeadline } from './saving-deadline.ts';
import type { RuntimeServices } from './services.ts';

interface FinishedRun extends Pick<Permissions, 'approveProtected'> {
  report: RunReport;
  tree: VirtualFs;
  persistentDirs: PersistentDir[];
  /** When the skill started, on the call's clock, and the limits that it ran under. */
  startedAt: number;
  limits: Limits;
}

/** A fallback's envelope has the id of the call that it answers, and so does its change set. */
function getChangeSetId(execution: Execution): string {
  const failedCall = findFailedCall(execution);
  return failedCall ? getChangeSetId(failedCall) : execution.meta.executionId;
}

export async function saveOutputFiles(
  services: RuntimeServices,
  resolved: ResolvedCall,
  { report, tree, persistentDirs, startedAt, limits, approveProtected }: FinishedRun,
): Promise<DeliveryResult> {
  const { changes: changeSets, store } = services;
  const { call, skill, policy, origin, meta, eventLog } = resolved;
  const { error, skillCode } = report.result;
  const willRunAgain =
    error && resolved.willRunAgain({ code: error.code, message: error.message, skillCode }, report.exitCode);
  // A skill that crashes on a write that a limit rejected was cut short too, although the sandbox did not stop it.
  const isCutShort = report.isStopped || Object.values(LIMITS).some(({ code }) => code === error?.code);
  const id = getChangeSetId(resolved);
  // This run's changes replace those of the failed run before it.
  if (meta.attempts > 1 || call.purpose === 'fallback') await changeSets.discardHeld(id);

  if (tree.isUntouched && persistentDirs.length === 0) return NO_CHANGES;
  using signals = openSavingDeadline(resolved, limits, startedAt);
  const scanned = await scanWorkDir(tree, signals.hold).catch((cause) => {
    if (!signals.hold.aborted) throw cause;
  });
  if (!scanned) {
    const reasons = [describeReason({ kind: 'interrupted' })];
    return { ...NO_CHANGES, changes: { state: 'discarded', reasons }, error: signals.hold.reason };
  }
  const { files, edits } = scanned;
  // Changes to a persistent directory cannot be held, so only canceling stops their saving, and the timeout does not.
  const persisted = willRunAgain ? [] : await savePersistentDirs(resolved, persistentDirs, { tree, files, isCutShort });
  const interruption = persisted.length < persistentDirs.length ? resolved.signal.reason : undefined;
  if (edits.length === 0) return { ...NO_CHANGES, error: interruption };

  const status = isCutShort ? 'stopped' : willRunAgain ? 'retried' : error ? 'failed' : 'succeeded';
  const reserved = isServerFilesDir(services, call.fileSource)
    ? NOTHING_RESERVED
    : await findReservedPaths(services, [skill.location.folder ?? skill.location.file]);
  const author = { skill: skill.name, digest: skill.digest, origin, caller: call.caller };
  const { forAgent = false, isFromLauncher } = rootOf(resolved).call;
  const delivered = await deliverFiles(
    { id, ...author, forAgent, isFromLauncher, changeSets, stateDir: store.dir, eventLog, signals },
    { tree, files, edits, status },
    {
      outDir: call.outDir,
      workspaceDir: tree.workspace?.dir,
      namedWorkspace: call.workspace,
      isDryRun: call.dryRun === true,
      readOnlyDir: policy.workspace?.access === 'read' ? tree.workspace?.dir : undefined,
      defaultOutDir: call.defaultOutDir?.(meta.executionId),
      isConfined: call.fileSource !== undefined,
      isPersisted: persisted.includes(WORK_DIR),
      reserved,
      async approveProtected(pending) {
        using _pause = resolved.clock.pause();
        return await approveProtected(pending);
      },
    },
  );
  return { ...delivered, error: delivered.error ?? interruption };
}
