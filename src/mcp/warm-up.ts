/** Builds images and installs dependencies in the background, so that a skill's first call need not wait for them. */
import { setImmediate, setTimeout } from 'node:timers/promises';
import { detectLanguage } from '../backends/language.ts';
import { toSingleLine } from '../display-text.ts';
import { getErrorMessage } from '../errors.ts';
import { listSkills } from '../operations/listing.ts';
import { prepareWithPolicy } from '../operations/prepare.ts';
import { describePackages, findDependencies } from '../packages/dependencies.ts';
import { type EffectivePolicy, resolvePolicy } from '../policy/effective.ts';
import { findSkill } from '../runtime/resolve.ts';
import type { Runtime } from '../runtime/runtime.ts';
import type { RuntimeServices } from '../runtime/services.ts';
import { listScripts, type Skill } from '../skill/skill.ts';

/** A client's handshake and first listing go first. */
const DELAY_MS = 500;
/** Most of a large catalog is never called, so past these many a skill waits for its first call. */
const MOST = { installs: 20, failures: 3 };

async function hasEngine(signal: AbortSignal): Promise<boolean> {
  try {
    const { createDockerClient: openEngine } = await import('../backends/process/drivers/docker/engine.ts');
    // dockerode's types lack the options that it takes.
    const docker: { version(options: object): unknown } = openEngine();
    await docker.version({ abortSignal: signal });
    return true;
  } catch {
    return false;
  }
}

/** Judged without a worker, so JavaScript that needs a container only for what it imports is passed over. */
function needsOf(skill: Skill, policy: EffectivePolicy): { image: boolean; packages: boolean } {
  const scripts = listScripts(skill);
  const declares = (script: string | undefined) => describePackages(findDependencies(skill, script, policy)).length > 0;
  if (policy.backend === 'isolate') return { image: false, packages: false };
  return {
    image: policy.backend === 'container' || scripts.some((script) => detectLanguage(skill, script) !== 'JavaScript'),
    packages: policy.install === 'allow' && [undefined, ...scripts].some(declares),
  };
}

async function prepareAll(
  host: RuntimeServices,
  only: string[] | undefined,
  log: (line: string) => void,
  signal: AbortSignal,
) {
  await setTimeout(DELAY_MS, undefined, { signal, ref: false });
  const { skills } = await listSkills(host, { only });
  if (skills.length === 0 || !(await hasEngine(signal))) return;
  const images = new Set<string>();
  let [installs, failures] = [0, 0];
  for (const { name } of skills.filter(({ kind }) => kind !== 'host')) {
    await setImmediate(undefined, { signal });
    try {
      const { skill } = await findSkill(host, { target: name, byName: true, caller: 'local' });
      const policy = resolvePolicy(host.policy, skill);
      const needs = needsOf(skill, policy);
      if (!needs.packages && (!needs.image || images.has(policy.container.image))) continue;
      images.add(policy.container.image);
      const { installed } = await prepareWithPolicy(host, skill, policy, { signal, onEvent() {} });
      log(
        toSingleLine(`Prepared ${name}${installed.length > 0 ? `, with ${installed.join(', ').slice(0, 300)}` : ''}.`),
      );
      if (installed.length > 0 && ++installs === MOST.installs) return;
    } catch (error) {
      signal.throwIfAborted();
      log(toSingleLine(`${name} could not be prepared: ${getErrorMessage(error).slice(0, 300)}`));
      if (Object(error).code !== 'INVALID_SKILL' && ++failures === MOST.failures) return;
    }
  }
}

/** Works through the visible skills, one at a time, until it is disposed of. */
export function warmUp(
  { services: host }: Runtime,
  only: string[] | undefined,
  log: (line: string) => void,
): AsyncDisposable {
  const stopped = new AbortController();
  // Whatever is wrong, the first call meets it and reports it.
  const done = prepareAll(host, only, log, stopped.signal).catch(() => {});
  return {
    async [Symbol.asyncDispose]() {
      stopped.abort();
      await done;
    },
  };
}
