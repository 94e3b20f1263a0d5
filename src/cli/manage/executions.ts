/** `sandbox executions` and `sandbox stats`. */
import { isatty } from 'node:tty';
import { shortDigest } from '../../catalog/rollout.ts';
import { SandboxError } from '../../errors.ts';
import type { ExecutionFilter } from '../../operations/executions.ts';
import { EXECUTION_STATES, type ExecutionRecord, type ExecutionSummary } from '../../store/history.ts';
import type { SkillStats } from '../../store/stats.ts';
import { DAY, formatDuration, formatSize } from '../../units.ts';
import { usageError } from '../flags.ts';
import { formatEnvelope } from '../format-envelope.ts';
import { escapeControlChars, formatColumns, formatJson, formatTable } from '../terminal.ts';
import { type Action, type ActionFlags, parseChoice, parseCount, toResult } from './action.ts';

const toFilter = ({ skill, task, caller, since, status, parent, before, limit }: ActionFlags): ExecutionFilter => ({
  ...{ skill, taskId: task, caller, since, parentId: parent, before },
  state: parseChoice('--status', status, EXECUTION_STATES),
  limit: parseCount('--limit', limit),
});

const formatMs = (value: number | null | undefined) =>
  typeof value !== 'number' ? '-' : value.toFixed(value < 10 ? 1 : 0);
const formatOutcome = ({ state, code }: ExecutionSummary) =>
  !code || state === 'canceled' ? state : `${state === 'succeeded' ? 'degraded' : state}: ${code}`;

function formatExecutions(executions: ExecutionSummary[]): string {
  const rows = executions.map((item) => [
    item.executionId,
    item.createdAt,
    formatOutcome(item),
    formatMs(item.durationMs),
    item.purpose,
    item.skill ?? item.target,
  ]);
  return formatTable(['id', 'when', 'state', 'ms', 'purpose', 'skill'], rows, 'No call is on record that fits.');
}

function formatRecord(record: ExecutionRecord): string {
  const { executionId, target, skill, version, digest, caller, taskId, parentId, createdAt, canceledBy } = record;
  const { input, args, command, files, events, envelope } = record;
  const lines = events.map(({ type, time, executionId: _, ...details }) => {
    const since = Math.max(0, Date.parse(time) - Date.parse(createdAt));
    return `${`+${since} ms`.padStart(9)}  ${type} ${JSON.stringify(details).slice(1, -1).slice(0, 300)}`;
  });
  const facts = formatColumns([
    ['Execution', executionId],
    ['State', `${formatOutcome(record)}${canceledBy ? `; ${canceledBy} asked to cancel it` : ''}`],
    ['Called', `${target}, by ${caller} at ${createdAt}`],
    ['Skill', skill ? `${skill}${version ? ` ${version}` : ''}` : undefined],
    ['Digest', digest ?? undefined],
    ['Task', taskId ?? undefined],
    ['Parent', parentId ?? undefined],
    ['Input', input === null ? undefined : JSON.stringify(input)],
    ['Arguments', args.length > 0 ? JSON.stringify(args) : undefined],
    ['Command', command ?? undefined],
    ['Files', files],
    ['Events', lines],
  ]);
  return envelope ? `${facts}\n${formatEnvelope(envelope)}` : facts;
}

const MAX_CALLER_ROWS = 10;
const formatPercent = (rate: number | null) => (rate === null ? '-' : `${Math.floor(rate * 1000) / 10}%`);

function formatStats(stats: SkillStats[]): string {
  const rows = stats.flatMap(
    ({ skill, version, digest, calls, successRate, refused, latencyMs, denials, byCaller }) => [
      [
        ...[digest ? shortDigest(digest) : '-', String(calls), formatPercent(successRate)],
        ...[
          String(refused),
          formatMs(latencyMs?.p50),
          formatMs(latencyMs?.p95),
          formatMs(latencyMs?.p99),
          String(denials),
        ],
        `${skill}${version ? ` ${version}` : ''}`,
      ],
      ...(byCaller.length > 1 ? byCaller.slice(0, MAX_CALLER_ROWS) : []).map((item) => [
        ...['', String(item.succeeded + item.failed), formatPercent(item.successRate), '', '', '', '', ''],
        `  called by ${item.caller}`,
      ]),
    ],
  );
  return formatTable(
    ['digest', 'calls', 'success', 'refused', 'p50 ms', 'p95 ms', 'p99 ms', 'denials', 'skill'],
    rows,
    'No call is on record that fits.',
  );
}

export const EXECUTION_ACTIONS = {
  'executions list': async ({ executions }, _args, flags) =>
    toResult(await executions.list(toFilter(flags)), formatExecutions),
  'executions show': async ({ executions }, [id = '']) => toResult(await executions.show(id), formatRecord),
  async 'executions cancel'({ executions, tasks }, [id], { task, caller, skill, by }) {
    const named = [id, task, skill].filter((item) => item !== undefined).length;
    if (named > 1 || (named === 0 && caller === undefined))
      throw usageError(
        'Name one thing to cancel.',
        'Give the id of an execution, --task ID, --caller NAME or --skill NAME.',
      );
    if (id === undefined && task === undefined) {
      const ended = await executions.cancelAll({ caller, skill, by });
      return toResult(ended, ({ canceled: { length } }) => `Canceled ${length} ${length === 1 ? 'call' : 'calls'}.\n`);
    }
    const isTask = id === undefined || (await tasks.show(id, { caller }).then(Boolean, () => false));
    if (isTask) {
      const ended = await tasks.cancel(String(task ?? id), { caller, by });
      return toResult(
        ended,
        ({ canceled }) =>
          `Canceled the task, and ${canceled.length} of its calls. \`sandbox tasks reset\` lets it go on.\n`,
      );
    }
    const ended = await executions.cancel(id, { by });
    return { ...toResult(ended, (item) => formatExecutions([item])), failed: ended.state !== 'canceled' };
  },
  async 'executions export'({ executions }, _args, flags) {
    for await (const record of executions.export(toFilter(flags))) {
      const failure = await new Promise<Error | null | undefined>((resolve) =>
        process.stdout.write(formatJson(record, 0), resolve),
      );
      // A reader such as `head` has had enough. A full disk must not pass for a whole export.
      if (Object(failure).code === 'EPIPE') break;
      if (failure)
        throw new SandboxError('INTERNAL', `The export could not be written: ${failure.message}`, 'It is incomplete.');
    }
    return { text: () => '' };
  },
  async 'executions read'({ executions }, [reference = ''], { offset, length }) {
    const page = await executions.read(reference, {
      offset: parseCount('--offset', offset, 0),
      length: parseCount('--length', length, 4),
    });
    return toResult(page, ({ text, nextOffset, bytes }) => {
      if (nextOffset !== null)
        process.stderr.write(`The whole has ${bytes} bytes. The next page is at --offset ${nextOffset}.\n`);
      return isatty(1) ? `${escapeControlChars(text)}\n` : text;
    });
  },
  async 'executions retention'({ executions }, _args, { age, calls, size }) {
    const bounds = await executions.retention((age ?? calls ?? size) === undefined ? undefined : { age, calls, size });
    return toResult(bounds, ({ ageMs, calls, bytes }) =>
      formatColumns([
        ['Age', ageMs % DAY ? formatDuration(ageMs) : `${ageMs / DAY}d`],
        ['Calls', String(calls)],
        ['Size', formatSize(bytes)],
      ]),
    );
  },
  stats: async ({ executions }, _args, flags) => toResult(await executions.stats(toFilter(flags)), formatStats),
} satisfies Record<string, Action>;
