/** The policy keys that apply around a run: retries, quotas, circuit breaker, fallback, tasks and the like. */
import * as z from 'zod/mini';
import { foldName, isSkillName } from '../skill-name.ts';
import { DAY, formatDuration, formatSize, MB, parseDuration } from '../units.ts';
import { COUNT_UNIT, parseInRange, SIZE_UNIT } from './limits.ts';
import {
  durationBetween,
  integerBetween,
  keyword,
  optionalKey,
  optionalSection,
  parseWith,
  requiredKey,
} from './schema-helpers.ts';

export const PREVIEW_RANGE = { ...SIZE_UNIT, min: 64, max: 256 * MB };

const isOff = (value: unknown) => /^\s*(off|false)\s*$/i.test(String(value));
const valueOrOff = <Value>(parse: (raw: string) => Value) =>
  parseWith(z.union([z.string(), z.number(), z.boolean()]), (value) => {
    if (value === true) throw new Error('true does not say what to set; write a value, or "off"');
    return isOff(value) ? ('off' as const) : parse(String(value));
  });
const mapOrOff = <Map extends z.ZodMiniType>(map: Map) =>
  z.union([
    map,
    valueOrOff((raw): never => {
      throw new Error(`"${raw}" is neither a map nor "off"`);
    }),
  ]);

export interface Rate {
  calls: number;
  /** The length of the window, in milliseconds. */
  per: number;
}

function parseRate(raw: string): Rate {
  const [, calls, amount, unit] = /^(\d{1,6})\s*(?:\/|per)\s*([\d.]*)\s*([a-z]+)$/i.exec(raw.trim()) ?? [];
  const per = unit && parseDuration((amount || '1') + unit.replace(/^(s|min|h|d)(econd|ute|our|ay)s?$/i, '$1'));
  if (!Number(calls) || !per || per > 31 * DAY) throw new Error(`"${raw}" is not a rate such as 60/min or 5/10s`);
  return { calls: Number(calls), per };
}

export const formatRate = ({ calls, per }: Rate): string => `${calls}/${formatDuration(per).replace(/^1(?=\D)/, '')}`;

const parseConcurrency = (raw: string) => parseInRange({ ...COUNT_UNIT, min: 1, max: 100_000 }, raw);

function parseSkillName(raw: string): string {
  const name = foldName(raw.trim());
  if (!isSkillName(name)) throw new Error(`"${raw}" is not the name of a skill in the catalog`);
  return name;
}

const retry = z.strictObject({
  attempts: optionalKey('Maximum number of runs, including the first. Default: 1.', integerBetween(1, 10)),
  delay: optionalKey('The first delay. Later delays double, with jitter. Default: 200ms.', durationBetween(0, DAY)),
  maxDelay: optionalKey('Maximum delay between two attempts. Default: 5s.', durationBetween(0, DAY)),
});
const breaker = z.strictObject({
  failures: optionalKey('Number of consecutive failures that open the breaker. Default: 5.', integerBetween(1, 1000)),
  cooldown: optionalKey('How long it stays open before a trial call is let in. Default: 30s.', durationBetween(1, DAY)),
});
const health = z.strictObject({
  every: requiredKey('The interval between health probes, as a duration.', durationBetween(100, DAY)),
  input: optionalKey('The input of a probe. The skill must succeed on it.', z.unknown()),
});

/** These keys are valid both at the top level of a policy and in a rule. */
export const handlingFields = {
  retry: optionalSection('Retries a failed run, or `off`. It applies only if `idempotent` is true.', mapOrOff(retry)),
  rate: optionalKey('Rate limit for each caller of a skill, such as `60/min`. Default: off.', valueOrOff(parseRate)),
  totalRate: optionalKey('Rate limit for all callers of a skill together. Default: off.', valueOrOff(parseRate)),
  concurrency: optionalKey(
    'Maximum number of calls of a skill that each caller may have running. Further calls wait. Default: off.',
    valueOrOff(parseConcurrency),
  ),
  totalConcurrency: optionalKey(
    'Maximum number of calls of a skill that all callers together may have running. Default: off.',
    valueOrOff(parseConcurrency),
  ),
  breaker: optionalKey(
    "A circuit breaker, which rejects a caller's calls for a while if the skill keeps failing for that caller. Default: off.",
    mapOrOff(parseWith(breaker, ({ failures = 5, cooldown = 30_000 }) => ({ failures, cooldown }))),
  ),
  health: optionalKey(
    'Calls a skill in the catalog at intervals, and takes it out of service while that probe fails. Default: off.',
    mapOrOff(health),
  ),
  fallback: optionalKey(
    'The name of a skill in the catalog to call with the same input if this skill fails or is unavailable. Default: off.',
    valueOrOff(parseSkillName),
  ),
  home: optionalKey(
    "`fresh` gives every call an empty HOME. `kept` preserves HOME between one caller's calls of a skill. Default: fresh.",
    keyword('fresh', 'kept'),
  ),
  preview: optionalKey(
    'A size, such as `16kB`. A larger result is replaced by its beginning and a reference for reading the rest. Default: off.',
    valueOrOff((raw) => parseInRange(PREVIEW_RANGE, raw)),
  ),
};

const taskCount = integerBetween(1, 1_000_000);
const tasks = z.strictObject({
  steps: optionalKey('Maximum number of calls in a task. Further calls fail with STEP_LIMIT. Default: 12.', taskCount),
  repeats: optionalKey('How often a call may return the same result before LOOP_DETECTED. Default: 2.', taskCount),
  failures: optionalKey('Consecutive failures before the task is handed over to a person. Default: 3.', taskCount),
  readBeforeWrite: optionalKey(
    'Rejects skills of a higher tier until a skill of the tier `read` has succeeded in the task. Default: false.',
    z.boolean(),
  ),
  workdir: optionalKey(
    '`fresh` gives every call a new working directory. With `shared`, the calls of a task use the same one. Default: fresh.',
    keyword('fresh', 'shared'),
  ),
});
const approvals = z.strictObject({
  expire: optionalKey('How long a request, and then its answer, is valid. Default: 1h.', durationBetween(1, 30 * DAY)),
});

/** These keys apply to all skills, so they are valid only at the top level of a policy. */
export const globalFields = {
  tasks: optionalSection('Limits on the calls that one caller makes with the same task id.', tasks),
  approvals: optionalSection('Settings for approval requests that are queued for a person.', approvals),
};

export type TaskSettings = Required<z.output<typeof tasks>>;
type HandlingLayer = { [Key in keyof typeof handlingFields]?: z.output<(typeof handlingFields)[Key]> };
export type CallHandling = Required<Omit<HandlingLayer, 'retry'>> & {
  retry: Required<Exclude<HandlingLayer['retry'], 'off' | null | undefined>>;
};

export function applyHandling(base: CallHandling, layer: HandlingLayer): CallHandling {
  return {
    retry: { ...base.retry, ...(layer.retry === 'off' ? { attempts: 1 } : layer.retry) },
    rate: layer.rate ?? base.rate,
    totalRate: layer.totalRate ?? base.totalRate,
    concurrency: layer.concurrency ?? base.concurrency,
    totalConcurrency: layer.totalConcurrency ?? base.totalConcurrency,
    breaker: layer.breaker ?? base.breaker,
    health: layer.health ?? base.health,
    fallback: layer.fallback ?? base.fallback,
    home: layer.home ?? base.home,
    preview: layer.preview ?? base.preview,
  } as CallHandling;
}

/** Formats each setting for display. `retry` is shown as off if it can never apply. */
export function describeHandling(settings: CallHandling & { idempotent: boolean }): Record<keyof CallHandling, string> {
  const { retry, rate, totalRate, concurrency, breaker, health, fallback, home, preview, idempotent } = settings;
  return {
    retry: idempotent && retry.attempts > 1 ? `${retry.attempts} attempts` : 'off',
    rate: rate === 'off' ? rate : formatRate(rate),
    totalRate: totalRate === 'off' ? totalRate : formatRate(totalRate),
    concurrency: String(concurrency),
    totalConcurrency: String(settings.totalConcurrency),
    breaker: breaker === 'off' ? breaker : `${formatDuration(breaker.cooldown)} after ${breaker.failures} failures`,
    health: health === 'off' ? health : `every ${formatDuration(health.every)}`,
    fallback,
    home,
    preview: preview === 'off' ? preview : formatSize(preview),
  };
}

/** The counterpart of `pickNarrowing` (settings.ts) for these keys: drops those that grant more than `base`. */
export function pickNarrowingHandling(layer: HandlingLayer, base: CallHandling): HandlingLayer {
  /** Returns `value` if none of its `amounts` is larger than that of the current value. */
  const unlessLooser = <Value>(
    value: Value | 'off' | undefined,
    current: Value | 'off',
    amounts: (value: Value) => number[],
  ) => {
    if (current === 'off') return value;
    if (value === undefined || value === 'off') return undefined;
    return amounts(value).every((amount, index) => amount <= Number(amounts(current)[index])) ? value : undefined;
  };
  const burstAndSpeed = ({ calls, per }: Rate) => [calls, calls / per];
  return {
    retry: layer.retry,
    rate: unlessLooser(layer.rate, base.rate, burstAndSpeed),
    totalRate: unlessLooser(layer.totalRate, base.totalRate, burstAndSpeed),
    concurrency: unlessLooser<number>(layer.concurrency, base.concurrency, (limit) => [limit]),
    totalConcurrency: unlessLooser<number>(layer.totalConcurrency, base.totalConcurrency, (limit) => [limit]),
    breaker: unlessLooser(layer.breaker, base.breaker, ({ failures, cooldown }) => [failures, -cooldown]),
    // Turning probes on is a grant, because a probe runs a skill that nobody has called.
    health: layer.health === 'off' || base.health !== 'off' ? layer.health : undefined,
    fallback: layer.fallback,
    home: layer.home === 'fresh' || base.home === 'kept' ? layer.home : undefined,
    preview: layer.preview,
  };
}
