/** Queries the call history, and cancels calls in any process that shares the state directory. */

import { setTimeout } from 'node:timers/promises';
import * as z from 'zod/mini';
import { forEachCooperatively } from '../concurrency.ts';
import { getErrorMessage, invalidInput, SandboxError } from '../errors.ts';
import { COUNT_UNIT, DURATION_UNIT, parseInRange, SIZE_UNIT, type ValueRange } from '../policy/limits.ts';
import { labelSchema, validateOptions } from '../runtime/call.ts';
import { decodeWholeCharacters, isContinuationByte } from '../runtime/middleware/preview.ts';
import type { Runtime } from '../runtime/runtime.ts';
import { foldName } from '../skill-name.ts';
import { type ExecutionRecord, type ExecutionSummary, type HistoryFilter, STATE_FILTERS } from '../store/history.ts';
import { getRetention, type Retention, setRetention } from '../store/retention.ts';
import { type SkillStats, SkillStatsCollector } from '../store/stats.ts';
import { DAY, GB, KB, MB } from '../units.ts';
import type { ActorOptions } from './validation.ts';
import { actorName, actorShape, limitSchema, notFound, parseTime, requireText, resolveId } from './validation.ts';

export interface ExecutionFilter extends Omit<HistoryFilter, 'since'> {
  /** A point in time, or a duration before now such as `7d`. */
  since?: Date | string;
  limit?: number;
}

export interface ResultPage {
  text: string;
  /** `offset`, `bytes` (the size of the whole result) and `nextOffset` count UTF-8 bytes. */
  offset: number;
  bytes: number;
  /** Null on the last page. */
  nextOffset: number | null;
}

export interface Executions {
  /** Newest first. By default, returns up to 50. */
  list(filter?: ExecutionFilter): Promise<ExecutionSummary[]>;
  show(id: string): Promise<ExecutionRecord>;
  /** Resolves when the call has ended, or after 5 seconds if its process does not respond. */
  cancel(id: string, options?: ActorOptions): Promise<ExecutionSummary>;
  /** Cancels the open calls of a caller, a skill, or both. Waits like `cancel`, and returns the calls' ids. */
  cancelAll(filter: ActorOptions & { caller?: string; skill?: string }): Promise<{ canceled: string[] }>;
  /** Yields complete records, newest first. By default, there is no limit. */
  export(filter?: ExecutionFilter): AsyncIterable<ExecutionRecord>;
  stats(filter?: Omit<ExecutionFilter, 'limit'>): Promise<SkillStats[]>;
  /** Reads a page of a result by `meta.reference` or a record's `resultReference`. With `caller`, finds only that caller's results. */
  read(reference: string, options?: { offset?: number; length?: number; caller?: string }): Promise<ResultPage>;
  /** Returns the history's retention limits. With `changes`, first sets them and deletes the records beyond them. */
  retention(changes?: { age?: string; calls?: number | string; size?: number | string }): Promise<Retention>;
}

const CANCEL_TIMEOUT_MS = 5000;
const filterShape = {
  skill: labelSchema,
  state: z.enum(STATE_FILTERS),
  caller: labelSchema,
  taskId: labelSchema,
  parentId: labelSchema,
  before: labelSchema,
  since: z.union([z.string(), z.date()]),
  limit: limitSchema,
};

function parseRetentionLimit(name: string, range: ValueRange, raw: string | number | undefined): number | undefined {
  try {
    return raw === undefined ? undefined : parseInRange(range, raw);
  } catch (error) {
    const hint = 'For example, age 90d, calls 1000000 and size 5GB.';
    throw invalidInput(`The retention's ${name} is invalid: ${getErrorMessage(error)}.`, hint);
  }
}

/** Requests the cancellation of the matching calls, and waits for their processes to end them. */
export async function cancelAndWait(
  runtime: Runtime,
  filter: { id?: string; taskId?: string; caller?: string },
  actor: string,
): Promise<string[]> {
  const { history, database } = runtime.services.store;
  history.failAbandoned();
  const ids = database.urgentTransaction(() => history.requestCancel(filter, actor));
  return waitUntilEnded(runtime, ids);
}

async function waitUntilEnded(runtime: Runtime, ids: string[]): Promise<string[]> {
  for (const deadline = performance.now() + CANCEL_TIMEOUT_MS; performance.now() < deadline; await setTimeout(20)) {
    refreshHistory(runtime);
    if (!ids.some((id) => runtime.services.store.history.isOpen(id))) break;
  }
  return ids;
}

/** Writes this process's pending records, and marks the calls of dead processes as failed. */
function refreshHistory(runtime: Runtime): void {
  runtime.sync();
  runtime.services.store.history.failAbandoned();
}

type VisibilityCheck = (execution: ExecutionSummary) => boolean;

function queryHistory(runtime: Runtime, filter: ExecutionFilter, canSee: VisibilityCheck, defaultLimit = Infinity) {
  validateOptions(filterShape, filter, 'list(filter), export(filter) or stats(filter)');
  const { history } = runtime.services.store;
  refreshHistory(runtime);
  const [before, parentId] = [filter.before, filter.parentId].map((id) => id && resolveId(id, 'execution', history));
  const since = filter.since === undefined ? undefined : parseTime(filter.since);
  const limit = filter.limit ?? defaultLimit;
  const query = { ...filter, skill: filter.skill && foldName(filter.skill), before, parentId, since };
  return history.list(query, Math.max(limit, 50)).filter(canSee).take(limit);
}

/** Visits every matching call, yielding to the event loop regularly so that a long scan does not block other work. */
export async function scanExecutions(
  runtime: Runtime,
  filter: ExecutionFilter,
  visit: (call: ExecutionSummary) => void,
) {
  const executions = queryHistory(runtime, filter, () => true);
  await forEachCooperatively(executions, visit);
}

/** A call whose skill is not resolved yet has only its target: `name`, `name@version` or `name/script`. */
const skillNameOf = (skill: string | null, target: string) => skill ?? foldName(target.replace(/[@/].*/s, ''));

/** Calls for which `canSee` returns false are treated as if they did not exist. */
export function createExecutionOperations(runtime: Runtime, canSee: VisibilityCheck = () => true): Executions {
  const { store } = runtime.services;
  const { history } = store;

  async function show(id: string): Promise<ExecutionRecord> {
    refreshHistory(runtime);
    const record = history.read(resolveId(id, 'execution', history));
    if (!record || !canSee(record)) throw notFound('execution', id.toLowerCase());
    return record;
  }

  return {
    list: async (filter = {}) => [...queryHistory(runtime, filter, canSee, 50)],
    show,
    async cancel(id, options = {}) {
      validateOptions(actorShape, options, 'cancel(id, options)');
      await cancelAndWait(runtime, { id: (await show(id)).executionId }, actorName(options));
      const { input, args, command, files, workspace, dryRun, events, ...rest } = await show(id);
      const { envelope, replacedEnvelope, resultReference, commandLine, ...summary } = rest;
      return summary;
    },
    async cancelAll(filter) {
      validateOptions({ ...actorShape, caller: labelSchema, skill: labelSchema }, filter, 'cancelAll({caller, skill})');
      const [{ caller }, skill, actor] = [filter, filter.skill && foldName(filter.skill.trim()), actorName(filter)];
      if (caller === undefined && skill === undefined)
        throw invalidInput('No calls were named to cancel.', 'Give a caller, a skill, or both.');
      const matches = (ofCaller: string, ofSkill: string) =>
        (caller ?? ofCaller) === ofCaller && (skill ?? ofSkill) === ofSkill;
      const unrecorded = runtime.cancelUnrecorded(
        ({ call, meta }) => matches(call.caller, skillNameOf(meta.skill, call.target)),
        actor,
      );
      refreshHistory(runtime);
      // A single transaction prevents a waiting call from starting on the worker that a canceled call has just freed.
      const ids = store.database.urgentTransaction(() =>
        (['pending', 'running'] as const)
          .flatMap((state) => [...history.list({ state, caller })])
          .map((execution) => ({ ...execution, skill: skillNameOf(execution.skill, execution.target) }))
          .filter((execution) => matches(execution.caller, execution.skill) && canSee(execution))
          .flatMap(({ executionId: id }) => history.requestCancel({ id }, actor)),
      );
      return { canceled: [...(await unrecorded), ...(await waitUntilEnded(runtime, ids))] };
    },
    async *export(filter = {}) {
      for (const { executionId } of queryHistory(runtime, filter, canSee)) {
        const record = history.read(executionId);
        if (record) yield record;
      }
    },
    async stats(filter = {}) {
      const collector = new SkillStatsCollector();
      await forEachCooperatively(queryHistory(runtime, filter, canSee), (execution) => collector.add(execution));
      return collector.stats();
    },
    async read(reference, options = {}) {
      const shape = {
        offset: z.int().check(z.nonnegative()),
        length: z.int().check(z.gte(4), z.lte(256 * MB)),
        caller: labelSchema,
      };
      validateOptions(shape, options, 'read(reference, options)');
      const { offset = 0, length = 16 * KB, caller } = options;
      const { part, bytes = 0 } =
        store.results.read(requireText(reference, 'A reference').toLowerCase(), caller, offset, length) ?? {};
      const hint = 'Pass meta.reference in full. Results are kept for up to a day.';
      if (!part) throw new SandboxError('NOT_FOUND', `There is no stored result ${reference.slice(0, 300)}.`, hint);
      if (offset > bytes || isContinuationByte(part[0]))
        throw invalidInput(`No character of this result starts at byte ${offset}.`, "Use the last page's nextOffset.");
      const text = decodeWholeCharacters(part);
      const end = offset + Buffer.byteLength(text);
      return { text, offset, bytes, nextOffset: end < bytes ? end : null };
    },
    async retention(changes) {
      if (changes !== undefined) {
        const amount = z.union([z.string(), z.number()]);
        validateOptions({ age: z.string(), calls: amount, size: amount }, changes, 'retention(changes)');
        setRetention(store.database, {
          ageMs: parseRetentionLimit('age', { ...DURATION_UNIT, min: 1, max: 36_500 * DAY }, changes.age),
          calls: parseRetentionLimit('calls', { ...COUNT_UNIT, min: 1, max: 1e12 }, changes.calls),
          bytes: parseRetentionLimit('size', { ...SIZE_UNIT, min: MB, max: 2 ** 20 * GB }, changes.size),
        });
        await store.cleanUp();
      }
      return getRetention(store.database);
    },
  };
}
