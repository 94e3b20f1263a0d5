/**
 * Chooses the limits for a draft policy: the measured usage plus headroom. No limit exceeds the review's own, so a
 * skill cannot raise a limit by using more.
 */
import { formatLimit, LIMIT_NAMES, type Limits } from '../../policy/limits.ts';
import { MB } from '../../units.ts';
import type { Observation } from '../observed/observe.ts';

/** Real inputs are larger than a review's, and a real network is slower. */
const HEADROOM = 4;

export function draftLimits(
  observations: Observation[],
  ceiling: Limits,
  defaults: Limits,
): Record<string, string | number> {
  const peak = (read: (meta: Observation['envelope']['meta']) => number) =>
    Math.max(0, ...observations.map(({ envelope }) => read(envelope.meta)));
  const withHeadroom = (used: number, step: number, minimum: number) =>
    Math.max(minimum, Math.ceil((HEADROOM * used) / step) * step);
  const requests = peak(({ usage }) => usage.requests);
  // Size limits are not measured, because simulated responses say nothing about the size of real ones.
  const measured: Partial<Limits> = {
    timeout: withHeadroom(peak(({ durationMs }) => durationMs) + requests * 2000, 5000, 10_000),
    cpu: withHeadroom(
      peak(({ usage }) => usage.cpuMs),
      1000,
      3000,
    ),
    memory: withHeadroom(
      peak(({ usage }) => usage.peakMemoryBytes),
      32 * MB,
      96 * MB,
    ),
    requests: withHeadroom(requests, 5, 0),
  };
  const entries = LIMIT_NAMES.flatMap((name) => {
    const value = Math.min(measured[name] ?? ceiling[name], ceiling[name]);
    const formatted = formatLimit(name, value);
    return name in measured || value !== defaults[name]
      ? [[name, formatted === String(value) ? value : formatted]]
      : [];
  });
  return Object.fromEntries(entries);
}
