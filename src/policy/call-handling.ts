/** The keys that say what happens around a call: how often it may come, what follows a failure, and what is kept. */
import * as z from 'zod/mini';
import { isSkillName } from '../skill-name.ts';
import { DAY, formatDuration, formatSize, MB, parseDuration } from '../units.ts';
import { COUNT_UNIT, DURATION_UNIT, parseInRange, SIZE_UNIT, type ValueRange } from './limits.ts';
import { describe, keyword, optionalKey, optionalSection, parseWith } from './schema-helpers.ts';

export const PREVIEW_RANGE = { ...SIZE_UNIT, min: 64, max: 256 * MB };

const scalar = z.union([z.string(), z.number()]);
const valueInRange = (range: ValueRange) => parseWith(scalar, (value) => parseInRange(range, value));
const durationBetween = (min: number, max: number) => valueInRange({ ...DURATION_UNIT, min, max });
export const integerBetween = (min: number, max: number) => valueInRange({ ...COUNT_UNIT, min, max });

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
  const name = raw.trim().toLowerCase();
  if (!isSkillName(name)) throw new Error(`"${raw}" is not the name of a skill in the catalog`);
  return name;
}

const breaker = z.strictObject({
  failures: optionalKey('How many failures in a row open it. Default: 5.', integerBetween(1, 1000)),
  cooldown: optionalKey('How long it stays open before one call may try. Default: 30s.', durationBetween(1, DAY)),
});
const health = z.strictObject({
  every: describe('The time between two probes.', durationBetween(100, DAY)),
  input: optionalKey('An input that the skill must succeed on.', z.unknown()),
});

/** These may stand in a rule. */
export const handlingFields = {
  retry: optionalSection(
    'Trying again after a failure. It applies only where "idempotent" is true.',
    mapOrOff(
      z.strictObject({
        attempts: optionalKey('Runs in all, the first included.', integerBetween(1, 10)),
        delay: optionalKey('About the first pause. Later ones double.', durationBetween(0, DAY)),
        maxDelay: optionalKey('The longest pause.', durationBetween(0, DAY)),
      }),
    ),
  ),
  rate: optionalKey('How often each caller may run one skill, such as 60/min, or off.', valueOrOff(parseRate)),
  totalRate: optionalKey('How often all callers together may run one skill, or off.', valueOrOff(parseRate)),
  concurrency: optionalKey(
    'How many calls of one skill each caller may run at once, or off.',
    valueOrOff(parseConcurrency),
  ),
  totalConcurrency: optionalKey(
    'How many calls of one skill all callers together may run at once, or off.',
    valueOrOff(parseConcurrency),
  ),
  breaker: optionalKey(
    'Stops the calls of a caller for whom a skill keeps failing, for a while, or off.',
    mapOrOff(parseWith(breaker, ({ failures = 5, cooldown = 30_000 }) => ({ failures, cooldown }))),
  ),
  health: optionalKey('Probes a skill of the catalog, or off.', mapOrOff(health)),
  fallback: optionalKey(
    'The skill of the catalog that answers when this one fails, or off.',
    valueOrOff(parseSkillName),
  ),
  home: optionalKey('Whether HOME lasts from call to call.', keyword('fresh', 'kept')),
  preview: optionalKey(
    'A result larger than this comes back as its start and a reference, or off.',
    valueOrOff((raw) => parseInRange(PREVIEW_RANGE, raw)),
  ),
};

const tasks = z.strictObject({
  steps: optionalKey('The most calls of one task.', integerBetween(1, 1_000_000)),
  repeats: optionalKey('How often the same call may give the same result in a row.', integerBetween(1, 1_000_000)),
  failures: optionalKey('Failures in a row after which the task is handed to a person.', integerBetween(1, 1_000_000)),
  readBeforeWrite: optionalKey('A skill of the tier read must succeed before any other may run.', z.boolean()),
  workdir: optionalKey('Whether the calls of a task share their working directory.', keyword('fresh', 'shared')),
});

/** These hold for all skills together, and may not stand in a rule. */
export const globalFields = {
  tasks: optionalSection('Guard rails for the calls that share a task id.', tasks),
  approvals: optionalSection(
    'Approvals that wait for a person.',
    z.strictObject({
      expire: optionalKey('How long a request, and then its answer, is good for.', durationBetween(1, 30 * DAY)),
    }),
  ),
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

/** In words. `retry` is off where it could never apply. */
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

/** What gives a skill nothing that `below` does not. A probe does: it runs a skill that nobody has called. */
export function pickNarrowingHandling(layer: HandlingLayer, base: CallHandling): HandlingLayer {
  /** Each of `amounts` must be no larger than it is now. */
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
    health: layer.health === 'off' || base.health !== 'off' ? layer.health : undefined,
    fallback: layer.fallback,
    home: layer.home === 'fresh' || base.home === 'kept' ? layer.home : undefined,
    preview: layer.preview,
  };
}
