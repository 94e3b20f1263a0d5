/**
 * Runs the health probes that the policy configures. Among processes that share a state directory, only one runs each
 * probe.
 */
import type { ErrorCode } from '../errors.ts';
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

export async function probeSkills(host: RuntimeServices, onlyDue: boolean, signal: AbortSignal): Promise<Probe[]> {
  const { health, versions } = host.store;
  const probes: Probe[] = [];
  for (const entry of (await host.catalog.contents(!onlyDue)).entries.values()) {
    const { name } = entry;
    const { health: asked, visibility } = await resolveEntryPolicy(host, entry);
    if (asked === 'off' || !entry.hasEntry || visibility === 'disabled' || versions.isDisabled(name)) continue;
    const canary = entry.kind === 'added' && versions.getRelease(name)?.canary;
    for (const digest of [await host.catalog.getDigest(entry), ...(canary ? [canary] : [])]) {
      const isDue = (probedAt: number | null) => !onlyDue || Date.now() - Number(probedAt) >= asked.every;
      if (
        signal.aborted ||
        !health.update({ name, digest }, ALL_CALLERS, ({ probedAt }) =>
          isDue(probedAt) ? { probedAt: Date.now() } : undefined,
        )
      )
        continue;
      const { error, meta } = await startProbe(
        host,
        entry.kind === 'added' ? `${name}@${digest}` : name,
        asked.input,
        signal,
        true,
      );
      probes.push({
        skill: name,
        digest,
        healthy: meta.attempts > 0 ? !error : null,
        code: error?.code ?? null,
        executionId: meta.executionId,
      });
    }
  }
  return probes;
}

/** Runs probes in the background until disposed. The timer does not keep the process alive. */
export function startHealthProbes(host: RuntimeServices): AsyncDisposable {
  const { settings, rules } = host.policy;
  const intervals = [settings, ...rules.map(({ layer }) => layer)].flatMap(({ health = 'off' }) =>
    health === 'off' ? [] : health.every / 2,
  );
  const stopped = new AbortController();
  let round: Promise<unknown> | undefined;
  const begin = () => {
    // Errors are ignored here: the next call hits the same error and reports it.
    round ??= probeSkills(host, true, stopped.signal)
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
