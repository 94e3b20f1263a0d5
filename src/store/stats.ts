/** Computes call statistics from history records, for each version of a skill and over time. */
import type { ErrorCode } from '../errors.ts';
import { toIsoTime } from '../units.ts';
import type { ExecutionSummary } from './history.ts';

export interface SkillStats {
  skill: string;
  version: string | null;
  digest: string | null;
  /** The number of calls that have ended. */
  calls: number;
  succeeded: number;
  failed: number;
  canceled: number;
  /** The failed calls that were rejected before the skill started. */
  refused: number;
  /** The failed calls that a fallback answered. */
  degraded: number;
  /** `succeeded / (succeeded + failed)`, or null if both are zero. */
  successRate: number | null;
  /** Nearest-rank percentiles of the calls that ran, or null if none ran. */
  latencyMs: { p50: number; p90: number; p95: number; p99: number } | null;
  denials: number;
  errors: Partial<Record<ErrorCode, number>>;
  /** Sorted by failures, descending. Shows whether a low `successRate` is due to the skill or to one caller. */
  byCaller: { caller: string; succeeded: number; failed: number; successRate: number | null }[];
}

type Outcomes = Record<'succeeded' | 'failed', number>;
type Group = Omit<SkillStats, 'successRate' | 'latencyMs' | 'byCaller'> & {
  durations: number[];
  callers: Map<string, Outcomes>;
};

const successRateOf = ({ succeeded, failed }: Outcomes) =>
  succeeded + failed > 0 ? succeeded / (succeeded + failed) : null;

function percentiles(durations: number[]): SkillStats['latencyMs'] {
  const sorted = Float64Array.from(durations).sort();
  const pick = (percent: number) => Number(sorted[Math.ceil((percent * sorted.length) / 100) - 1]);
  return sorted.length > 0 ? { p50: pick(50), p90: pick(90), p95: pick(95), p99: pick(99) } : null;
}

type EndedExecution = ExecutionSummary & { skill: string; state: 'succeeded' | 'failed' | 'canceled' };

/** Leaves out probes, examples, replays and approval requests, which do not show how a skill serves its callers. */
const isCounted = (record: ExecutionSummary): record is EndedExecution =>
  record.skill !== null &&
  (record.code !== 'APPROVAL_REQUIRED' || record.startedAt !== null) &&
  !['pending', 'running'].includes(record.state) &&
  !['probe', 'example', 'replay'].includes(record.purpose);

export class SkillStatsCollector {
  readonly #groups = new Map<string, Group>();

  add(execution: ExecutionSummary): void {
    if (!isCounted(execution)) return;
    const { skill, version, digest, caller, state, code, denials, startedAt, durationMs } = execution;
    const key = `${skill} ${digest}`;
    const group: Group = this.#groups.get(key) ?? {
      ...{ skill, version, digest, calls: 0, succeeded: 0, failed: 0, canceled: 0, refused: 0, degraded: 0 },
      ...{ denials: 0, errors: {}, durations: [], callers: new Map() },
    };
    this.#groups.set(key, group);
    const isDegraded = state === 'succeeded' && code !== null;
    const outcome = isDegraded ? 'failed' : state;
    group.calls++;
    group[outcome]++;
    const ofCaller = group.callers.get(caller) ?? { succeeded: 0, failed: 0 };
    group.callers.set(caller, ofCaller);
    if (outcome !== 'canceled') ofCaller[outcome]++;
    group.degraded += Number(isDegraded);
    group.denials += denials;
    if (code) group.errors[code] = (group.errors[code] ?? 0) + 1;
    if (outcome === 'failed' && startedAt === null && code !== 'INTERRUPTED') group.refused++;
    if (outcome !== 'canceled' && startedAt !== null && durationMs !== null) group.durations.push(durationMs);
  }

  /** Sorted by skill name. The sort is stable, so versions stay in the order in which they were first added. */
  stats(): SkillStats[] {
    const all = Array.from(this.#groups.values(), ({ durations, callers, ...group }) => ({
      ...group,
      successRate: successRateOf(group),
      latencyMs: percentiles(durations),
      byCaller: Array.from(callers, ([caller, outcome]) => ({
        caller,
        ...outcome,
        successRate: successRateOf(outcome),
      })).sort((a, b) => b.failed - a.failed),
    }));
    return all.sort((a, b) => (a.skill < b.skill ? -1 : Number(a.skill > b.skill)));
  }
}

/** Groups calls by their creation time into `count` periods of equal length. */
export class TimeSeriesCollector {
  readonly #from: number;
  readonly #length: number;
  readonly #periods: { calls: number; failed: number; durations: number[] }[];

  constructor(from: number, to: number, count: number) {
    this.#from = from;
    this.#length = Math.max(1, to - from + 1) / count;
    this.#periods = Array.from({ length: count }, () => ({ calls: 0, failed: 0, durations: [] }));
  }

  add(execution: ExecutionSummary): void {
    const { createdAt, state, code, startedAt, durationMs } = execution;
    const period = this.#periods[Math.floor((Date.parse(createdAt) - this.#from) / this.#length)];
    if (!period || !isCounted(execution)) return;
    period.calls++;
    if (state === 'canceled') return;
    if (code) period.failed++;
    if (startedAt !== null && durationMs !== null) period.durations.push(durationMs);
  }

  /** Oldest first. */
  stats(): { from: string; calls: number; failed: number; p50: number | null; p95: number | null }[] {
    return this.#periods.map(({ durations, ...period }, index) => {
      const { p50 = null, p95 = null } = percentiles(durations) ?? {};
      return { from: toIsoTime(this.#from + index * this.#length), ...period, p50, p95 };
    });
  }
}
