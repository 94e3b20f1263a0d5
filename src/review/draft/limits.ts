/** Drafts limits that real inputs fit in, capped at the review's own so that a skill cannot raise them. */
import { formatLimit, LIMIT_NAMES, type Limits } from '../../policy/limits.ts';
import { loadPolicy } from '../../policy/load.ts';
import { MB } from '../../units.ts';
import type { Observation } from '../observed/observe.ts';

const HEADROOM = 4;

/** Adds headroom to `used`, and rounds the result up to a multiple of `step`. */
const withHeadroom = (used: number, step: number) => Math.ceil((HEADROOM * used) / step) * step;

/**
 * A tiny sample and an instant response say little about real ones, so a measurement never lowers a limit below that of
 * the preset for everyday use.
 */
export function draftLimits(runs: Observation[], max: Limits): Record<string, string | number> {
  const usual = loadPolicy('standard').settings.limits;
  const peak = (key: 'requests' | 'cpuMs' | 'peakMemoryBytes') =>
    Math.max(0, ...runs.map(({ envelope }) => envelope.meta.usage[key]));
  const cpu = Math.max(usual.cpu, withHeadroom(peak('cpuMs'), 10_000));
  const needed: Partial<Limits> = {
    cpu,
    memory: Math.max(usual.memory, withHeadroom(peak('peakMemoryBytes'), 256 * MB)),
    requests: Math.max(usual.requests, withHeadroom(peak('requests'), 50)),
  };
  // The time that a real server takes, and the size of real files, cannot be measured at all.
  const entries = LIMIT_NAMES.map((name) => {
    const value = Math.min(needed[name] ?? max[name], max[name]);
    const formatted = formatLimit(name, value);
    return [name, formatted === String(value) ? value : formatted];
  });
  return Object.fromEntries(entries);
}
