/** Implements `sandbox prepare` and `sandbox image build`. */

import { isatty } from 'node:tty';
import { buildImage } from '../backends/process/drivers/docker/build.ts';
import { createDockerClient, toEngineError } from '../backends/process/drivers/docker/engine.ts';
import { DEFAULT_IMAGE } from '../backends/process/drivers/docker/image.ts';
import { SandboxError } from '../errors.ts';
import { prepare } from '../operations/prepare.ts';
import type { RequestedPackage } from '../packages/downloads.ts';
import { Runtime } from '../runtime/runtime.ts';
import { confirmGuesses } from './approval-prompt.ts';
import { type PolicyFlags, toSandboxOptions } from './flags.ts';
import { showProgress } from './listeners.ts';
import { cancelOnSignals } from './signals.ts';
import { formatColumns, formatJson } from './terminal.ts';

export async function prepareCommand(target: string, flags: PolicyFlags): Promise<number> {
  const { root, command, backend, json } = flags;
  await using runtime = new Runtime(toSandboxOptions(flags), { isLongLived: false });
  const signal = cancelOnSignals(new SandboxError('CANCELED', 'Preparing was canceled.', 'Run it again to finish.'));
  const confirm = isatty(0) && isatty(2) ? (guessed: RequestedPackage[]) => confirmGuesses(guessed, signal) : undefined;
  const options = { root, command, backend, confirm, signal, onEvent: showProgress };
  const result = await prepare(runtime.services, target, options);
  const { skill, digest, installed, warnings } = result;
  const text = formatColumns([
    ['Prepared', skill],
    ['Digest', digest],
    ['Installed', installed.length > 0 ? installed : 'nothing new'],
    ['Warnings', warnings],
  ]);
  process.stdout.write(json ? formatJson(result) : text);
  return 0;
}

export async function imageBuildCommand({ base, tag = DEFAULT_IMAGE }: { base?: string; tag?: string }) {
  await buildImage(createDockerClient(), tag, base).catch((error) => Promise.reject(toEngineError(error)));
  process.stdout.write(`Built ${tag}.\n`);
  return 0;
}
