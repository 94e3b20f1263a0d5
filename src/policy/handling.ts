/** The keys that say what happens around a call: how often it may come, what follows a failure, and what is kept. */
import * as z from 'zod/mini';
import { isSkillName } from '../names.ts';
import { DAY, formatDuration, formatSize, MB, parseDuration } from '../units.ts';
import { about, parsed, section, setting, word } from './fields.ts';
import { count, duration, parseInRange, type Range, size } from './limits.ts';

export const PREVIEW_RANGE = { ...size, min: 64, max: 256 * MB };

const scalar = z.union([z.string(), z.number()]);
const within = (range: Range) => parsed(scalar, (value) => parseInRange(range, value));
const span = (min: number, max: number) => within({ ...duration, min, max });
export const wholeNumber = (min: number, max: number) => within({ ...count, min, max });

const isOff = (value: unknown) => /^\s*(off|false)\s*$/i.test(String(value));
const valueOrOff = <Value>(read: (written: string) => Value) =>
  parsed(z.union([z.string(), z.number(), z.boolean()]), (value) => {
    if (value === true) throw new Error('true does not say what to set; write a value, or "off"');
    return isOff(value) ? ('off' as const) : read(String(value));
  });
const mapOrOff = <Map extends z.ZodMiniType>(map: Map) =>
  z.union([
    map,
    valueOrOff((written): never => {
      throw new Error(`"${written}" is neither a map nor "off"`);
    }),
  ]);

export interface Rate {
  calls: number;
  per: number;
}

function parseRate(written: string): Rate {
  const [, calls, amount, unit] = /^(\d{1,6})\s*(?:\/|per)\s*([\d.]*)\s*([a-z]+)$/i.exec(written.trim()) ?? [];
  const per = unit && parseDuration((amount || '1') + unit.replace(/^(s|min|h|d)(econd|ute|our|ay)s?$/i, '$1'));
  if (!Number(calls) || !per || per > 31 * DAY) throw new Error(`"${written}" is not a rate such as 60/min or 5/10s`);
  return { calls: Number(calls), per };
}

export const formatRate = ({ calls, per }: Rate): string => `${calls}/${formatDuration(per).replace(/^1(?=\D)/, '')}`;

const parseConcurrency = (written: string) => parseInRange({ ...count, min: 1, max: 100_000 }, written);

function parseName(written: string): string {
  const name = written.trim().toLowerCase();
  if (!isSkillName(name)) throw new Error(`"${written}" is not the name of a skill in the catalog`);
  return name;
}

const breaker = z.strictObject({
  failures: setting('How many failures in a row open it. Default: 5.', wholeNumber(1, 1000)),
  cooldown: setting('How long it stays open before one call may try. Default: 30s.', span(1, DAY)),
});
const health = z.strictObject({
  every: about('The time between two probes.', span(100, DAY)),
  input: setting('An input that the skill must succeed on.', z.unknown()),
});

/** These may stand in a rule. */
export const handlingFields = {
  retry: section(
    'Trying again after a failure. It applies only where "idempotent" is true.',
    mapOrOff(
      z.strictObject({
        attempts: setting('Runs in all, the first included.', wholeNumber(1, 10)),
        delay: setting('About the first pause. Later ones double.', span(0, DAY)),
        maxDelay: setting('The longest pause.', span(0, DAY)),
      }),
    ),
  ),
  rate: setting('How often each caller may run one skill, such as 60/min, or off.', valueOrOff(parseRate)),
  totalRate: setting('How often all callers together may run one skill, or off.', valueOrOff(parseRate)),
  concurrency: setting(
    'How many calls of one skill each caller may run at once, or off.',
    valueOrOff(parseConcurrency),
  ),
  totalConcurrency: setting(
    'How many calls of one skill all callers together may run at once, or off.',
    valueOrOff(parseConcurrency),
  ),
  breaker: setting(
    'Stops the calls of a caller for whom a skill keeps failing, for a while, or off.',
    mapOrOff(parsed(breaker, ({ failures = 5, cooldown = 30_000 }) => ({ failures, cooldown }))),
  ),
  health: setting('Probes a skill of the catalog, or off.', mapOrOff(health)),
  fallback: setting('The skill of the catalog that answers when this one fails, or off.', valueOrOff(parseName)),
  home: setting('Whether HOME lasts from call to call.', word('fresh', 'kept')),
  preview: setting(
    'A result larger than this comes back as its start and a reference, or off.',
    valueOrOff((written) => parseInRange(PREVIEW_RANGE, written)),
  ),
};

const tasks = z.strictObject({
  steps: setting('The most calls of one task.', wholeNumber(1, 1_000_000)),
  repeats: setting('How often the same call may give the same result in a row.', wholeNumber(1, 1_000_000)),
  failures: setting('Failures in a row after which the task is handed to a person.', wholeNumber(1, 1_000_000)),
  readBeforeWrite: setting('A skill of the tier read must succeed before any other may run.', z.boolean()),
  workdir: setting('Whether the calls of a task share their working directory.', word('fresh', 'shared')),
});

/** These hold for all skills together, and may not stand in a rule. */
export const sharedFields = {
  tasks: section('Guard rails for the calls that share a task id.', tasks),
  approvals: section(
    'Approvals that wait for a person.',
    z.strictObject({ expire: setting('How long a request, and then its answer, is good for.', span(1, 30 * DAY)) }),
  ),
};

export type TaskSettings = Required<z.output<typeof tasks>>;
type Written = { [Key in keyof typeof handlingFields]?: z.output<(typeof handlingFields)[Key]> };
export type Handling = Required<Omit<Written, 'retry'>> & {
  retry: Required<Exclude<Written['retry'], 'off' | null | undefined>>;
};

export function applyHandling(below: Handling, layer: Written): Handling {
  return {
    retry: { ...below.retry, ...(layer.retry === 'off' ? { attempts: 1 } : layer.retry) },
    rate: layer.rate ?? below.rate,
    totalRate: layer.totalRate ?? below.totalRate,
    concurrency: layer.concurrency ?? below.concurrency,
    totalConcurrency: layer.totalConcurrency ?? below.totalConcurrency,
    breaker: layer.breaker ?? below.breaker,
    health: layer.health ?? below.health,
    fallback: layer.fallback ?? below.fallback,
    home: layer.home ?? below.home,
    preview: layer.preview ?? below.preview,
  } as Handling;
}

/** In words. `retry` is off where it could never apply. */
export function describeHandling(settings: Handling & { idempotent: boolean }): Record<keyof Handling, string> {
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
export function narrowingHandling(layer: Written, below: Handling): Written {
  /** Each of `amounts` must be no larger than it is now. */
  const noMore = <Value>(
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
    rate: noMore(layer.rate, below.rate, burstAndSpeed),
    totalRate: noMore(layer.totalRate, below.totalRate, burstAndSpeed),
    concurrency: noMore<number>(layer.concurrency, below.concurrency, (most) => [most]),
    totalConcurrency: noMore<number>(layer.totalConcurrency, below.totalConcurrency, (most) => [most]),
    breaker: noMore(layer.breaker, below.breaker, ({ failures, cooldown }) => [failures, -cooldown]),
    health: layer.health === 'off' || below.health !== 'off' ? layer.health : undefined,
    fallback: layer.fallback,
    home: layer.home === 'fresh' || below.home === 'kept' ? layer.home : undefined,
    preview: layer.preview,
  };
}
