/**
 * Guesses why a skill failed, from the error that it ended with: a full disk, a missing package, and so on.
 * The guess only selects the error's code and hint for a run that has already failed.
 */
import type { SandboxError } from '../../../errors.ts';
import type { Download } from '../../../packages/downloads.ts';
import { limitError } from '../../../policy/limits.ts';
import type { RunExit, RunSpec } from '../../backend.ts';
import { findLastError } from '../../last-error.ts';
import type { DriverWording } from '../driver.ts';
import type { EndRequest } from '../protocol.ts';
import { preferProjectCopy } from './in-project.ts';
import { explainMissingPackage } from './missing-package.ts';
import { explainMissingProgram } from './missing-program.ts';
import { blameUninstalled } from './uninstalled-packages.ts';
import { findUnpreparedPackages } from './unprepared-packages.ts';

/** A write to these fails in the same way, whatever `limits.disk` is. */
const OTHER_DEVICES = /\/dev\/(full|shm)/;

type Logs = { stdout: string; stderr: string };

async function findInLastError(
  end: EndRequest,
  exit: RunExit,
  logs: Logs,
  spec: RunSpec,
  wording: DriverWording,
): Promise<SandboxError | undefined> {
  const { limits } = spec.policy;
  const lastError = findLastError(exit, logs);
  const missing =
    findUnpreparedPackages(`${logs.stderr}\n${exit.kind === 'threw' ? exit.message : ''}`) ??
    explainMissingPackage(lastError, spec, wording) ??
    (await explainMissingProgram(lastError, spec, wording));
  if (missing) return preferProjectCopy(missing, spec.workspace, spec.command);
  if (end.exhausted) return limitError(end.exhausted, limits);
  if (/No space left on device|ENOSPC/.test(lastError) && !OTHER_DEVICES.test(lastError + spec.command))
    return limitError('disk', limits);
  if (/^MemoryError\b/m.test(lastError) || /heap out of memory/.test(lastError)) return limitError('memory', limits);
  return undefined;
}

export async function findLikelyCause(
  end: EndRequest,
  exit: RunExit,
  logs: Logs,
  { spec, wording, absent }: { spec: RunSpec; wording: DriverWording; absent: Download[] },
): Promise<SandboxError | undefined> {
  const cause = await findInLastError(end, exit, logs, spec, wording);
  if (absent.length === 0 || (cause && cause.code !== 'MISSING_DEPENDENCY')) return cause;
  const printed = [logs.stdout, logs.stderr, exit.kind === 'threw' ? exit.message : ''].join('\n');
  return blameUninstalled(absent, printed, cause) ?? cause;
}
