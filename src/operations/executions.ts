/** Reads the history, and cancels what is under way in any process that shares it. */
import { setTimeout } from 'node:timers/promises';
import * as z from 'zod/mini';
import { messageOf, SandboxError } from '../errors.ts';
import { count, duration, parseInRange, type Range, size } from '../policy/limits.ts';
import { labelSchema, validateOptions } from '../runtime/call.ts';
import { decodeWholeCharacters, isContinuationByte } from '../runtime/middleware/preview.ts';
import type { Runtime } from '../runtime/runtime.ts';
import { inSlices } from '../skill/snapshot.ts';
import { type ExecutionRecord, type ExecutionSummary, type HistoryFilter, STATES } from '../store/history.ts';
import { type Retention, retentionOf, setRetention } from '../store/retention.ts';
import { type SkillStats, Tally } from '../store/stats.ts';
import { DAY, GB, KB, MB } from '../units.ts';
import { limit, noSuch, requireText, type Signed, signed, toTime, whoIs, wholeId } from './given.ts';

export interface ExecutionFilter extends Omit<HistoryFilter, 'since'> {
  /** A time, or how long ago, such as `7d`. */
  since?: Date | string;
  limit?: number;
}

export interface ResultPage {
  text: string;
  /** In bytes of UTF-8. */
  offset: number;
  bytes: number;
  /** Null on the last page. */
  nextOffset: number | null;
}

export interface Executions {
  /** Newest first. Default: up to 50. */
  list(filter?: ExecutionFilter): Promise<ExecutionSummary[]>;
  show(id: string): Promise<ExecutionRecord>;
  /** Resolves once the call has ended, or after 5 s if its process does not answer. */
  cancel(id: string, options?: Signed): Promise<ExecutionSummary>;
  /** Cancels the waiting and running calls of a caller, of a skill, or of both. It resolves as `cancel` does, with their ids. */
  cancelAll(which: Signed & { caller?: string; skill?: string }): Promise<{ canceled: string[] }>;
  /** Whole records, newest first. Default: all. */
  export(filter?: ExecutionFilter): AsyncIterable<ExecutionRecord>;
  stats(filter?: Omit<ExecutionFilter, 'limit'>): Promise<SkillStats[]>;
  /** A page of a result that came back as a preview. With `caller`, that of another caller is not found. */
  read(reference: string, options?: { offset?: number; length?: number; caller?: string }): Promise<ResultPage>;
  /** Resolves with the store's bounds. Given any, it sets those and removes at once what is past them. */
  retention(changes?: { age?: string; calls?: number | string; size?: number | string }): Promise<Retention>;
}

const PATIENCE_MS = 5000;
const shape = {
  ...{
    skill: labelSchema,
    state: z.enum(STATES),
    caller: labelSchema,
    taskId: labelSchema,
    parentId: labelSchema,
    before: labelSchema,
  },
  since: z.union([z.string(), z.date()]),
};

function toBound(name: string, range: Range, written: string | number | undefined): number | undefined {
  try {
    return written === undefined ? undefined : parseInRange(range, written);
  } catch (error) {
    throw new SandboxError(
      'INVALID_INPUT',
      `The retention's ${name} is wrong: ${messageOf(error)}.`,
      'Write them as in --age 90d --calls 1000000 --size 5GB.',
    );
  }
}

/** Marks the open calls that fit, and waits for their processes to end them. */
export async function cancelAndWait(
  runtime: Runtime,
  which: { id?: string; taskId?: string; caller?: string },
  by: string,
): Promise<string[]> {
  const { history, database } = runtime.services.store;
  history.settleAbandoned();
  const ids = database.urgent(() => history.requestCancel(which, by));
  return waitForEnds(runtime, ids);
}

async function waitForEnds(runtime: Runtime, ids: string[]): Promise<string[]> {
  const { history } = runtime.services.store;
  for (const deadline = performance.now() + PATIENCE_MS; performance.now() < deadline; await setTimeout(20)) {
    runtime.sync();
    history.settleAbandoned();
    if (!ids.some((id) => history.isOpen(id))) break;
  }
  return ids;
}

type Sight = (execution: ExecutionSummary) => boolean;

function catchUp(runtime: Runtime): void {
  runtime.sync();
  runtime.services.store.history.settleAbandoned();
}

function select(
  runtime: Runtime,
  filter: ExecutionFilter,
  canSee: Sight,
  most = Number.POSITIVE_INFINITY,
): IteratorObject<ExecutionSummary> {
  validateOptions({ ...shape, limit }, filter, 'it with a filter');
  const { history } = runtime.services.store;
  const { since, skill, before, parentId, limit: asked = most } = filter;
  catchUp(runtime);
  const [older, parent] = [before, parentId].map((id) => id && wholeId(id, 'execution', history));
  const exact = {
    ...filter,
    skill: skill?.toLowerCase(),
    before: older,
    parentId: parent,
    since: since === undefined ? since : toTime(since),
  };
  return history.list(exact, Math.max(asked, 50)).filter(canSee).take(asked);
}

/** Visits every call that fits, in slices that let calls through. */
export async function scanExecutions(
  runtime: Runtime,
  filter: ExecutionFilter,
  visit: (execution: ExecutionSummary) => void,
): Promise<void> {
  await inSlices(
    select(runtime, filter, () => true),
    visit,
  );
}

/** A call that has only just arrived is on record by what it asked for: `name`, `name@version` or `name/script`. */
const skillOf = (skill: string | null, target: string) => skill ?? target.replace(/[@/].*/s, '').toLowerCase();

/** A call for which `canSee` is false is the same as one that does not exist. */
export function executionsOf(runtime: Runtime, canSee: Sight = () => true): Executions {
  const { store } = runtime.services;
  const { history } = store;

  async function show(id: string): Promise<ExecutionRecord> {
    catchUp(runtime);
    const record = history.read(wholeId(id, 'execution', history));
    if (!record || !canSee(record)) throw noSuch('execution', id.toLowerCase());
    return record;
  }

  return {
    list: async (filter = {}) => [...select(runtime, filter, canSee, 50)],
    show,
    async cancel(id, options = {}) {
      validateOptions(signed, options, 'cancel(id, options)');
      await cancelAndWait(runtime, { id: (await show(id)).executionId }, whoIs(options));
      const { input, args, command, files, events, envelope, ...summary } = await show(id);
      return summary;
    },
    async cancelAll(which) {
      validateOptions({ ...signed, caller: labelSchema, skill: labelSchema }, which, 'cancelAll({caller, skill})');
      const [{ caller }, skill, by] = [which, which.skill?.trim().toLowerCase(), whoIs(which)];
      if (caller === undefined && skill === undefined)
        throw new SandboxError('INVALID_INPUT', 'No calls were named to cancel.', 'Give a caller, a skill, or both.');
      const fits = (ofCaller: string, ofSkill: string) =>
        (caller ?? ofCaller) === ofCaller && (skill ?? ofSkill) === ofSkill;
      const unrecorded = runtime.cancelUnrecorded(
        ({ call, meta }) => fits(call.caller, skillOf(meta.skill, call.target)),
        by,
      );
      catchUp(runtime);
      // One transaction, or a waiting call could take the worker of one that has been canceled already.
      const ids = store.database.urgent(() =>
        (['pending', 'running'] as const)
          .flatMap((state) => [...history.list({ state, caller })])
          .map((one) => ({ ...one, skill: skillOf(one.skill, one.target) }))
          .filter((one) => fits(one.caller, one.skill) && canSee(one))
          .flatMap(({ executionId: id }) => history.requestCancel({ id }, by)),
      );
      return { canceled: [...(await unrecorded), ...(await waitForEnds(runtime, ids))] };
    },
    async *export(filter = {}) {
      for (const { executionId } of select(runtime, filter, canSee)) {
        const record = history.read(executionId);
        if (record) yield record;
      }
    },
    async stats(filter = {}) {
      const tally = new Tally();
      await inSlices(select(runtime, filter, canSee), (execution) => tally.add(execution));
      return tally.stats();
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
      if (!part)
        throw new SandboxError(
          'NOT_FOUND',
          `There is no stored result ${reference.slice(0, 300)}.`,
          'One is kept for up to a day. Give the whole of meta.reference.',
        );
      if (offset > bytes || isContinuationByte(part[0]))
        throw new SandboxError(
          'INVALID_INPUT',
          `No character of this result starts at byte ${offset}.`,
          'Give the nextOffset of the page before.',
        );
      const text = decodeWholeCharacters(part);
      const end = offset + Buffer.byteLength(text);
      return { text, offset, bytes, nextOffset: end < bytes ? end : null };
    },
    async retention(changes) {
      if (changes !== undefined) {
        const amount = z.union([z.string(), z.number()]);
        validateOptions({ age: z.string(), calls: amount, size: amount }, changes, 'retention(changes)');
        setRetention(store.database, {
          ageMs: toBound('age', { ...duration, min: 1, max: 36_500 * DAY }, changes.age),
          calls: toBound('calls', { ...count, min: 1, max: 1e12 }, changes.calls),
          bytes: toBound('size', { ...size, min: MB, max: 2 ** 20 * GB }, changes.size),
        });
        await store.tidy();
      }
      return retentionOf(store.database);
    },
  };
}
