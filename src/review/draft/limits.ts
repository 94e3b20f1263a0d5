/** Drafts limits: the measured usage plus headroom, capped at the review's own so that a skill cannot raise them. */
import { formatLimit, LIMIT_NAMES, type Limits } from '../../policy/limits.ts';
import { MB } from '../../units.ts';
import type { Observation } from '../observed/observe.ts';

/** Real inputs are larger than a review's, and a real network is slower. */
const HEADROOM = 4;

/** Adds headroom to `used`, and rounds the result up to a multiple of `step`. */
const withHeadroom = (used: number, { step, minimum }: { step: number; minimum: number }) =>
  Math.max(minimum, Math.ceil((HEADROOM * used) / step) * step);

export function draftLimits(runs: Observation[], max: Limits, defaults: Limits): Record<string, string | number> {
  const metas = runs.map(({ envelope }) => envelope.meta);
  const peak = (key: 'requests' | 'cpuMs' | 'peakMemoryBytes') => Math.max(0, ...metas.map(({ usage }) => usage[key]));
  const durationMs = Math.max(0, ...metas.map((meta) => meta.durationMs));
  // Size limits are not measured, because simulated responses say nothing about the size of real ones.
  const measured: Partial<Limits> = {
    timeout: withHeadroom(durationMs + peak('requests') * 2000, { step: 5000, minimum: 10_000 }),
    cpu: withHeadroom(peak('cpuMs'), { step: 1000, minimum: 3000 }),
    memory: withHeadroom(peak('peakMemoryBytes'), { step: 32 * MB, minimum: 96 * MB }),
    requests: withHeadroom(peak('requests'), { step: 5, minimum: 0 }),
  };
  const entries = LIMIT_NAMES.filter((name) => name in measured || max[name] !== defaults[name]).map((name) => {
    const value = Math.min(measured[name] ?? max[name], max[name]);
    const formatted = formatLimit(name, value);
    return [name, formatted === String(value) ? value : formatted];
  });
  return Object.fromEntries(entries);
}
