/** Starts a real native sandbox for `sandbox doctor`, and reports what it would offer a skill. */
import { realpathSync, rmdirSync } from 'node:fs';
import { createTempDir } from '../../../../broker/files/temp-files.ts';
import { Workspace } from '../../../../broker/workspace/workspace.ts';
import { SandboxError } from '../../../../errors.ts';
import { describeInstall } from '../../../../packages/system-packages.ts';
import { defaultStateDir } from '../../../../paths.ts';
import { loadPolicy } from '../../../../policy/load.ts';
import type { Diagnosis, Finding } from '../../../backend.ts';
import type { Driver } from '../../driver.ts';
import { createBubblewrapDriver } from './driver.ts';
import { findHostPrograms } from './host-programs.ts';

const unusable = (detail: string, fix: string): Diagnosis => ({
  isUsable: false,
  findings: [{ name: 'native', state: 'missing', detail, fix }],
});

async function describePython(): Promise<Finding> {
  const { python } = await findHostPrograms();
  if (python)
    return {
      name: 'python',
      state: 'ok',
      detail: `Native sandboxes have Python ${python.version} (${python.executable}).`,
    };
  const detail = 'Native sandboxes have no Python, because no python3 on PATH can be mounted in them.';
  return { name: 'python', state: 'missing', detail, fix: describeInstall('python3') };
}

/** Mounts an overlay of an empty temp folder. A workspace works without one, so the state is `ok` in either case. */
async function describeOverlay(driver: Driver): Promise<Finding> {
  const dir = realpathSync(createTempDir());
  const overlayOf = new Workspace({ dir, cwd: dir, hide: [], show: [], named: [], privatePaths: [] });
  const { settings } = loadPolicy('strict');
  const sandbox = driver.take({ image: await driver.resolveImage(settings), settings, loadBytes: 0, overlayOf }, false);
  try {
    const refusal = await sandbox.overlayRefusal;
    if (refusal === undefined) await sandbox.ready;
    const detail = refusal
      ? `A native sandbox gets a copy of a workspace, which is slower and may skip large files. A test folder got no overlay, because ${refusal}.`
      : 'A native sandbox shows a workspace through an overlay, and copies nothing.';
    return { name: 'overlay', state: 'ok', detail };
  } finally {
    sandbox.remove();
    rmdirSync(dir);
  }
}

export async function diagnoseNative(isSupportedPlatform: boolean): Promise<Diagnosis> {
  if (!isSupportedPlatform)
    return unusable('The native backend needs Linux on x86-64 or arm64.', 'Use Docker, or a Linux virtual machine.');
  const driver = createBubblewrapDriver(defaultStateDir());
  try {
    await driver.probe();
    const detail = "A new bubblewrap sandbox for each call, with this machine's programs and no network interface.";
    return {
      isUsable: true,
      findings: [{ name: 'native', state: 'ok', detail }, await describePython(), await describeOverlay(driver)],
    };
  } catch (error) {
    if (!(error instanceof SandboxError)) throw error;
    return unusable(error.message, error.hint);
  } finally {
    await driver.close();
  }
}
