/** Runs a resolved call once: validate, approve, run, validate the result, apply the changes. */
import { approveProtectedChanges } from '../approvals/protected-changes.ts';
import type { Program, RunSpec } from '../backends/backend.ts';
import { installsPackages } from '../backends/backends.ts';
import type { Result } from '../broker/envelope.ts';
import { assertWritable } from '../changes/deliver.ts';
import type { Download } from '../packages/downloads.ts';
import { requireScript } from '../skill/skill.ts';
import { createNestedCaller } from './child-calls.ts';
import type { ResolvedCall } from './execution.ts';
import { withoutHiddenSkillFiles } from './hidden-skill-files.ts';
import { createHostAsker } from './host-asker.ts';
import { checkInputFiles, copyInputFiles, hashInputFiles } from './input-files.ts';
import { assertNotRevoked } from './middleware/revocation.ts';
import { warnOfDiscardedOutput, warnOfUnreachablePaths } from './notices/notices.ts';
import { saveOutputFiles } from './output-files.ts';
import { downloadPackages, inferForCall, noteMissingPackages, selectDownloads } from './packages.ts';
import { addCleanupHint, listPersistentDirs } from './persistent-dirs.ts';
import type { RuntimeServices } from './services.ts';
import { assertCallAllowed, selectManifest, validateInput, validateOutput, warnIfNoOutput } from './validate.ts';
import { openWorkspace } from './workspace.ts';
import { respellAliases } from './workspace-aliases.ts';

/** `reported` replaces the runner's own list of the call's packages. */
export async function runPipeline(
  services: RuntimeServices,
  given: ResolvedCall,
  reported?: Download[],
): Promise<Result> {
  const { backends, runner } = services;
  const resolved = await withoutHiddenSkillFiles(services, given);
  const { call, skill, policy, approval, meta, eventLog, signal, clock } = resolved;

  // 1. Validate. Nothing is downloaded or run yet.
  assertCallAllowed(resolved);
  const program: Program = call.command === undefined ? { script: requireScript(skill) } : { command: call.command };
  const workspace = await openWorkspace(services, resolved);
  const spec: RunSpec = {
    ...program,
    skill,
    policy,
    signal,
    caller: call.caller,
    workspace,
    onInstall: call.onInstall,
  };
  const choice = await backends.choose(spec, call.backend, runner.workers);
  meta.backend = choice.backend;
  if (call.outDir) assertWritable(call.outDir);
  const nestedCaller = createNestedCaller(services, resolved);
  const hosts = createHostAsker(resolved, () => ({ ...planned, files: copiedFiles ?? [] }));
  await using broker = runner.openBroker(skill, policy, eventLog, call, nestedCaller, { workspace, hosts, clock });
  const invocation = respellAliases(await validateInput(backends, resolved), workspace?.aliases);
  const inputFiles = await checkInputFiles(services, resolved, workspace);
  if (installsPackages(choice.backend)) spec.inferred = await inferForCall(spec, resolved, inputFiles);
  const prepared = await runner.prepare(choice, spec, eventLog);

  // 2. Approve. An approval covers the input files' contents, so a person is shown a copy that cannot change meanwhile.
  const downloads = selectDownloads(services, resolved, reported ?? prepared.downloads);
  const planned = { program, invocation, downloads, workspace, fileHeads: broker.files.fileHeads };
  const persistentDirs = listPersistentDirs(services, resolved, workspace !== undefined);
  const copyFiles = async () => {
    const copied = await copyInputFiles(services, resolved, persistentDirs, broker.files);
    call.sharedFiles?.loadInto(broker.files);
    return copied;
  };
  let copiedFiles = approval.mayPrompt(downloads) ? await copyFiles() : undefined;
  if (approval.needsCheck(downloads)) {
    const read = copiedFiles
      ? { files: copiedFiles }
      : await hashInputFiles(services, resolved, persistentDirs, workspace);
    await approval.obtain({ ...planned, ...read });
  }

  // 3. Run.
  await downloadPackages(prepared, downloads, eventLog);
  eventLog.emit({ type: 'run.started', skill: skill.name, digest: skill.digest, backend: choice.backend });
  const runSpec = limitToRemainingTime(spec, resolved);
  let startedAt: number | undefined;
  const report = await prepared.run({
    spec: runSpec,
    broker,
    invocation,
    rawResult: selectManifest(resolved).rawResult,
    isStreamed: call.tap !== undefined,
    async onScheduled() {
      if (copiedFiles) return;
      copiedFiles = await copyFiles();
      // A file may have changed while the call waited for a sandbox, and the approval would not cover that.
      await approval.obtain({ ...planned, files: copiedFiles });
    },
    onStart() {
      startAttempt(services, resolved);
      startedAt = clock.now();
    },
  });
  Object.assign(meta, { usage: report.usage, exitCode: report.exitCode, logs: report.logs });

  // 4. Validate the result.
  const explained = noteMissingPackages(services, resolved, prepared.downloads, report.result);
  const result = await validateOutput(backends, resolved, invocation, explained);

  // 5. Apply the changes.
  if (!report.isStopped) await call.sharedFiles?.saveFrom(broker.files);
  const { error: saveError, ...saved } = await saveOutputFiles(services, resolved, {
    report: { ...report, result },
    tree: broker.files,
    persistentDirs,
    startedAt: startedAt ?? clock.now(),
    limits: runSpec.policy.limits,
    approveProtected: (pending) =>
      approveProtectedChanges(approval.context, { ...planned, files: copiedFiles ?? [] }, pending),
  });
  Object.assign(meta, saved);
  const run = { invocation, report, tree: broker.files };
  await warnOfUnreachablePaths(resolved, run);
  if (!warnOfDiscardedOutput(resolved, run)) warnIfNoOutput(resolved, invocation);
  return { ...result, error: result.error ? addCleanupHint(result.error, persistentDirs) : saveError };
}

/** A fallback's remaining time differs on every call, so it limits only the run and is no part of what is approved. */
function limitToRemainingTime(spec: RunSpec, { parent, policy }: ResolvedCall): RunSpec {
  const timeout = parent?.fallback?.remainingMs ?? Number.POSITIVE_INFINITY;
  return timeout < policy.limits.timeout
    ? { ...spec, policy: { ...policy, limits: { ...policy.limits, timeout } } }
    : spec;
}

/** The last checks before the skill's code runs. Consumes the approval and counts the attempt, both or neither. */
function startAttempt({ revocations }: RuntimeServices, resolved: ResolvedCall): void {
  const { approval, meta, signal } = resolved;
  const { attempts } = meta;
  assertNotRevoked(revocations, resolved);
  try {
    approval.consume(() => {
      signal.throwIfAborted();
      meta.attempts++;
      resolved.onStart();
    });
  } catch (error) {
    meta.attempts = attempts;
    throw error;
  }
}
