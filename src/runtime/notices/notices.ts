/** The pipeline's warnings about files that a call could not reach, or that it wrote where nothing is saved. */
import { basename, resolve } from 'node:path';
import type { Invocation } from '../../backends/backend.ts';
import type { VirtualFs } from '../../broker/files/virtual-fs.ts';
import { getEntryPoint, type ResolvedCall } from '../execution.ts';
import type { RunReport } from '../runner.ts';
import { describeDiscardedOutput, selectOutput } from './discarded-output.ts';
import { listNamedPaths } from './named-paths.ts';
import { describeUnreachablePaths, findUnreachablePaths } from './unreachable-paths.ts';

/** A run whose files have been saved or held, and are listed in the call's `meta`. */
interface SavedRun {
  invocation: Invocation;
  report: RunReport;
  tree: VirtualFs;
}

export async function warnOfUnreachablePaths(resolved: ResolvedCall, { invocation, report, tree }: SavedRun) {
  const { workspace } = tree;
  if (!workspace) return;
  const { call, policy, meta, eventLog } = resolved;
  const entryPoint = getEntryPoint(resolved);
  const mayProbeHost = entryPoint === 'cli' || entryPoint === 'library';
  const present = [
    ...(report.discardedFiles ?? []).map(({ path }) => path),
    ...meta.files.flatMap(({ path, change }) => (change === 'created' ? resolve(workspace.dir, path) : [])),
    ...(policy.native?.mounts ?? []),
  ];
  const named = await listNamedPaths(resolved, invocation, workspace);
  const paths = findUnreachablePaths(named, { workspace, mayProbeHost, present });
  const passed = new Map(
    paths.flatMap(({ path, problem }) => {
      const isPassed =
        problem === 'outside' && call.files.some((file) => resolve(file) === resolve(workspace.cwd, path));
      return isPassed ? [[path, basename(path)] as const] : [];
    }),
  );
  for (const warning of describeUnreachablePaths(eventLog.redact(paths), passed, entryPoint)) eventLog.warn(warning);
}

/** Returns whether it has warned. */
export function warnOfDiscardedOutput(resolved: ResolvedCall, { invocation, report, tree }: SavedRun): boolean {
  const { call, meta, eventLog } = resolved;
  const { result, logs, discardedFiles = [] } = report;
  if (discardedFiles.length === 0) return false;
  const evidence = {
    request: [call.command ?? '', ...invocation.args, String(invocation.input ?? '')],
    // The error text of a failed run names the files that it was working on, and not those that it has finished.
    response: [JSON.stringify(result.data ?? ''), logs.stdout, result.error ? '' : logs.stderr],
    saved: meta.files.map(({ path }) => path),
    hasNoOtherFiles: !result.error && meta.files.length === 0,
  };
  const paths = selectOutput(discardedFiles, evidence, tree.cwd);
  if (paths.length > 0) eventLog.warn(describeDiscardedOutput(paths, getEntryPoint(resolved)));
  return paths.length > 0;
}
