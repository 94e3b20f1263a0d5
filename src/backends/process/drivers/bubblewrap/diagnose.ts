/** Starts a real native sandbox for `sandbox doctor`, and reports what it would offer a skill. */
import { SandboxError } from '../../../../errors.ts';
import { describeInstall } from '../../../../packages/system-packages.ts';
import { defaultStateDir } from '../../../../paths.ts';
import type { Diagnosis, Finding } from '../../../backend.ts';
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

export async function diagnoseNative(isSupportedPlatform: boolean): Promise<Diagnosis> {
  if (!isSupportedPlatform)
    return unusable('The native backend needs Linux on x86-64 or arm64.', 'Use Docker, or a Linux virtual machine.');
  const driver = createBubblewrapDriver(defaultStateDir());
  try {
    await driver.probe();
    const detail = "A new bubblewrap sandbox for each call, with this machine's programs and no network interface.";
    return { isUsable: true, findings: [{ name: 'native', state: 'ok', detail }, await describePython()] };
  } catch (error) {
    if (!(error instanceof SandboxError)) throw error;
    return unusable(error.message, error.hint);
  } finally {
    await driver.close();
  }
}
