/** Builds images and installs dependencies in the background, so that a skill's first call need not wait for them. */
import { setImmediate, setTimeout } from 'node:timers/promises';
import { FALLBACK_BACKEND } from '../backend-names.ts';
import { estimateSetup } from '../backends/setup-estimate.ts';
import { toSingleLine } from '../display-text.ts';
import { getErrorMessage } from '../errors.ts';
import { listSkills } from '../operations/listing.ts';
import { prepareWithPolicy } from '../operations/prepare.ts';
import { resolvePolicy } from '../policy/effective.ts';
import { findSkill } from '../runtime/resolve.ts';
import type { Runtime } from '../runtime/runtime.ts';
import type { RuntimeServices } from '../runtime/services.ts';

/** A client's handshake and first listing go first. */
const DELAY_MS = 500;
/** Most of a large catalog is never called, so past these many a skill waits for its first call. */
const MOST = { installs: 20, failures: 3 };

async function prepareAll(
  host: RuntimeServices,
  only: string[] | undefined,
  log: (line: string) => void,
  signal: AbortSignal,
) {
  await setTimeout(DELAY_MS, undefined, { signal, ref: false });
  const { skills } = await listSkills(host, { only });
  if (skills.length === 0) return;
  await host.backends.probe(FALLBACK_BACKEND, signal);
  const images = new Set<string>();
  let [installs, failures] = [0, 0];
  for (const { name } of skills.filter(({ kind }) => kind !== 'host')) {
    await setImmediate(undefined, { signal });
    try {
      const { skill } = await findSkill(host, { target: name, byName: true, caller: 'local' });
      const policy = resolvePolicy(host.policy, skill);
      const { image, hasPackages } = estimateSetup(skill, policy);
      if (!image || (images.has(image) && !hasPackages)) continue;
      images.add(image);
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
