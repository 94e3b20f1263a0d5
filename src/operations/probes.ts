/** Runs the policy's health probes. Among processes that share a state directory, only one runs each probe. */

import type { ErrorCode } from '../errors.ts';
import { listNames } from '../policy/effective.ts';
import { startProbe } from '../runtime/middleware/circuit-breaker.ts';
import type { RuntimeServices } from '../runtime/services.ts';
import { ALL_CALLERS } from '../store/health.ts';
import { resolveEntryPolicy } from './listing.ts';

export interface Probe {
  skill: string;
  digest: string;
  /** Null if the probe could not run, for example because it needs an approval. */
  healthy: boolean | null;
  code: ErrorCode | null;
  executionId: string;
}

export async function probeSkills(services: RuntimeServices, onlyDue: boolean, signal: AbortSignal): Promise<Probe[]> {
  const { health, versions } = services.store;
  const probes: Probe[] = [];
  for (const entry of (await services.catalog.contents(!onlyDue)).entries.values()) {
    const { name } = entry;
    const { health: settings, visibility } = await resolveEntryPolicy(services, entry);
    if (settings === 'off' || !entry.hasEntry || visibility === 'disabled' || versions.findDisabled(listNames(entry)))
      continue;
    const canary = entry.kind === 'added' && versions.getRelease(name)?.canary;
    for (const digest of [await services.catalog.getDigest(entry), ...(canary ? [canary] : [])]) {
      const isDue = (probedAt: number | null) => !onlyDue || Date.now() - Number(probedAt) >= settings.every;
      // Recording the time claims the probe, so that another process does not run it too.
      const claim = ({ probedAt }: { probedAt: number | null }) =>
        isDue(probedAt) ? { probedAt: Date.now() } : undefined;
      if (signal.aborted || !health.update({ name, digest }, ALL_CALLERS, claim)) continue;
      const target = entry.kind === 'added' ? `${name}@${digest}` : name;
      const { error, meta } = await startProbe(services, target, settings.input, signal, true);
      const healthy = meta.attempts > 0 ? !error : null;
      probes.push({ skill: name, digest, healthy, code: error?.code ?? null, executionId: meta.executionId });
    }
  }
  return probes;
}

/** Runs probes in the background until disposed. The timer does not keep the process alive. */
export function startHealthProbes(services: RuntimeServices): AsyncDisposable {
  const { settings, rules } = services.policy;
  const intervals = [settings, ...rules.map(({ layer }) => layer)].flatMap(({ health = 'off' }) =>
    health === 'off' ? [] : health.every / 2,
  );
  const stopped = new AbortController();
  let round: Promise<unknown> | undefined;
  const begin = () => {
    // Errors are ignored here: the next call hits the same error and reports it.
    round ??= probeSkills(services, true, stopped.signal)
      .catch(() => {})
      .finally(() => {
        round = undefined;
      });
  };
  const timer = intervals.length > 0 ? setInterval(begin, Math.min(...intervals, 10_000)).unref() : undefined;
  return {
    async [Symbol.asyncDispose]() {
      clearInterval(timer);
      stopped.abort();
      await round;
    },
  };
}
