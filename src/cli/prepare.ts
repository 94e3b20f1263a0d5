/** `sandbox prepare` and `sandbox image build`. */
import { Backends } from '../backends/backends.ts';
import { engineError, openEngine } from '../backends/container/engine.ts';
import { buildImage, DEFAULT_IMAGE } from '../backends/container/image.ts';
import { SandboxError } from '../errors.ts';
import { loadPolicy } from '../policy/load.ts';
import { prepare } from '../runtime/prepare.ts';
import { SkillLoader } from '../skill/loader.ts';
import type { PolicyFlags } from './flags.ts';
import { showProgress } from './progress.ts';
import { cancelOnSignals } from './signals.ts';
import { columns, toJson } from './terminal.ts';

export async function prepareCommand(target: string, { policy = 'strict', root, json }: PolicyFlags): Promise<number> {
  const host = {
    policy: loadPolicy(policy),
    loader: new SkillLoader(),
    backends: new Backends({ size: 1, staysUp: false }),
  };
  const signal = cancelOnSignals(new SandboxError('CANCELED', 'Preparing was canceled.', 'Nothing half-made is kept.'));
  const result = await prepare(host, target, { root, signal, onEvent: showProgress }).finally(() =>
    host.backends.close(),
  );
  const { skill, digest, installed, warnings } = result;
  const text = columns([
    ['Prepared', skill],
    ['Digest', digest],
    ['Installed', installed.length > 0 ? installed : 'nothing more was needed'],
    ['Warnings', warnings],
  ]);
  process.stdout.write(json ? toJson(result) : text);
  return 0;
}

export async function buildCommand({ base, tag = DEFAULT_IMAGE }: { base?: string; tag?: string }): Promise<number> {
  await buildImage(openEngine(), tag, base).catch((error) => Promise.reject(engineError(error)));
  process.stdout.write(`Built ${tag}.\n`);
  return 0;
}
