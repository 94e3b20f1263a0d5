/** Runs test skills in native sandboxes for `sandbox doctor`, and reports what they would offer a skill. */
import { realpathSync, rmdirSync } from 'node:fs';
import { createTempDir } from '../../../../broker/files/temp-files.ts';
import { Workspace } from '../../../../broker/workspace/workspace.ts';
import { SandboxError } from '../../../../errors.ts';
import { describeInstall } from '../../../../packages/system-packages.ts';
import { defaultStateDir } from '../../../../paths.ts';
import type { PolicySettings } from '../../../../policy/settings.ts';
import type { Backend, Diagnosis, Finding } from '../../../backend.ts';
import { runTestSkill } from '../../../self-test.ts';
import type { Driver } from '../../driver.ts';
import { findHostPrograms } from './host-programs.ts';

const unusable = (detail: string, fix: string): Diagnosis => ({
  isUsable: false,
  findings: [{ name: 'native', state: 'missing', detail, fix }],
});

async function describePython(backend: Backend, settings: PolicySettings): Promise<Finding> {
  const { python } = await findHostPrograms();
  if (!python) {
    const detail = 'Native sandboxes have no Python, because no python3 on PATH can be mounted in them.';
    return { name: 'python', state: 'missing', detail, fix: describeInstall('python3') };
  }
  const named = `Python ${python.version} (${python.executable})`;
  try {
    const fix = 'Add the folder that it needs to native.mounts in the policy, or put another python3 first on PATH.';
    await runTestSkill(backend, 'test.py', fix, settings);
    return { name: 'python', state: 'ok', detail: `Native sandboxes have ${named}.` };
  } catch (error) {
    if (!(error instanceof SandboxError)) throw error;
    const detail = `${named} does not work in a native sandbox. ${error.message}`;
    return { name: 'python', state: 'missing', detail, fix: error.hint };
  }
}

/** Mounts an overlay of an empty temp folder. A workspace works without one, so the state is `ok` in either case. */
async function describeOverlay(driver: Driver, settings: PolicySettings): Promise<Finding> {
  const dir = realpathSync(createTempDir());
  const overlayOf = new Workspace({ dir, cwd: dir, hide: [], show: [], named: [], privatePaths: [] });
  const config = {
    image: await driver.resolveImage(settings),
    settings,
    stateDir: defaultStateDir(),
    loadBytes: 0,
    overlayOf,
  };
  const sandbox = (await driver.createTemplate(config)).start();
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

export const describeUnsupportedPlatform = (): Diagnosis =>
  unusable('The native backend needs Linux on x86-64 or arm64.', 'Use Docker, or a Linux virtual machine.');

export async function diagnoseNative(backend: Backend, driver: Driver, settings: PolicySettings): Promise<Diagnosis> {
  try {
    await runTestSkill(backend, 'test.sh', 'Install bash and coreutils in /usr/bin or /bin.', settings);
    const detail = "A new bubblewrap sandbox for each call, with this machine's programs and no network interface.";
    const extras = await Promise.all([describePython(backend, settings), describeOverlay(driver, settings)]);
    return { isUsable: true, findings: [{ name: 'native', state: 'ok', detail }, ...extras] };
  } catch (error) {
    if (!(error instanceof SandboxError)) throw error;
    return unusable(error.message, error.hint);
  }
}
