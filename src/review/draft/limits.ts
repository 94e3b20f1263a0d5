/** Limits with room above what was used. A skill cannot raise one by using much: none passes the review's own. */
import { formatLimit, LIMIT_NAMES, type Limits } from '../../policy/limits.ts';
import { MB } from '../../units.ts';
import type { Observation } from '../observed/observe.ts';

/** Real inputs are larger than a review's, and a real network is slower. */
const HEADROOM = 4;

export function limitsFor(
  observations: Observation[],
  ceiling: Limits,
  defaults: Limits,
): Record<string, string | number> {
  const most = (read: (meta: Observation['envelope']['meta']) => number) =>
    Math.max(0, ...observations.map(({ envelope }) => read(envelope.meta)));
  const roomy = (used: number, step: number, least: number) =>
    Math.max(least, Math.ceil((HEADROOM * used) / step) * step);
  const requests = most(({ usage }) => usage.requests);
  // The size of real answers, and of what a skill makes of them, is not known from simulated ones.
  const measured: Partial<Limits> = {
    timeout: roomy(most(({ durationMs }) => durationMs) + requests * 2000, 5000, 10_000),
    cpu: roomy(
      most(({ usage }) => usage.cpuMs),
      1000,
      3000,
    ),
    memory: roomy(
      most(({ usage }) => usage.peakMemoryBytes),
      32 * MB,
      96 * MB,
    ),
    requests: roomy(requests, 5, 0),
  };
  const entries = LIMIT_NAMES.flatMap((name) => {
    const value = Math.min(measured[name] ?? ceiling[name], ceiling[name]);
    const written = formatLimit(name, value);
    return name in measured || value !== defaults[name] ? [[name, written === String(value) ? value : written]] : [];
  });
  return Object.fromEntries(entries);
}
