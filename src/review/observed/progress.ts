/** Judges how far one run got: whether it did the skill's work, only printed its usage, or failed. */
import { posix } from 'node:path';
import type { SandboxEvent } from '../../broker/events.ts';
import { SHARED_ROOTS } from '../../broker/files/shared-files.ts';
import { SKILL_DIR, TMP_DIR, WORK_DIR } from '../../sandbox-paths.ts';
import type { Progress } from '../report.ts';
import { listAccessedPaths } from './events.ts';
import { findNetworkContacts } from './network-contacts.ts';
import type { Observation } from './observe.ts';

type JudgedRun = Pick<Observation, 'call' | 'envelope' | 'events'>;

const JUDGED_LENGTH = 3000;
/** "Usage: 40%" is a measurement. */
const USAGE_HEADING =
  /(^[^\w\n]{0,8}|"|error: )(usage|用法|使用方法|使用说明|使い方|uso)[ \t]{0,4}([:：](?! *[\d$])|$)/im;
const HELP_TEXT =
  /^[ \t]{0,8}(-h, --help|--help, -h|(available )?(sub)?commands:$)|arguments are required|missing (required )?(argument|option)|(run|try|use|see) .{0,80}--help/im;
const STACK_TRACE = /^Traceback \(most recent call last\)|^ {4}at .{1,300}:\d+:\d+\)?$|: line \d+: /m;
const ERROR_LINE = /^[^\w\n]{0,8}(error|fatal|failed|错误|エラー)(?![a-z]|":\s?(null|false|""))|^\s{0,8}[❌✗]/im;
const COMPLAINT =
  /\b(not (found|set|exist|installed|configured)|no such|(is|are) required|(please|you must|you need to) (provide|specify|set|install|run))\b|不存在|未找到|未设置|请提供/i;
/** What programs write as they start, whatever they are asked to do. */
const INCIDENTAL_PATH =
  /\.(log|lock|pid)$|\/(\.cache|\.npm|__pycache__|logs?|matplotlib|node-compile-cache|tsx-\d+)\/|^\/tmp\/(sh-thd|[a-z0-9_]{8}$)/;
/** What interpreters and libraries read from the project as they start. */
const SETTINGS_FILE = /\/(\.[^/]+|package\.json|pyproject\.toml|tsconfig\.json|matplotlibrc)$/;

export const outputOf = ({ envelope: { meta } }: Pick<Observation, 'envelope'>): string =>
  [meta.logs.stdout, meta.logs.stderr].filter((text) => text.trim()).join('\n');

/** The error of a script that exits without a word on stderr says only its exit code, so the end of stdout is added. */
export function describeFailure({ envelope: { error, meta } }: Pick<Observation, 'envelope'>): string {
  const { stdout, stderr } = meta.logs;
  const printed = error && stderr.trim() ? '' : (stderr.trim() || stdout).trim().split('\n').slice(-3).join('\n');
  return [error?.message, printed].filter(Boolean).join(' ');
}

export const hasRun = ({ events }: Pick<Observation, 'events'>): boolean =>
  events.some(({ type }) => type === 'run.started');

export const isFunction = ({ envelope }: JudgedRun): boolean =>
  envelope.status === 'success' && envelope.meta.exitCode === null;

export function looksLikeUsage(output: string): boolean {
  const start = output.slice(0, JUDGED_LENGTH);
  return USAGE_HEADING.test(start) || HELP_TEXT.test(start);
}

/** Leaves out what a command does before it starts the skill's script, such as writing a here-document. */
function listOwnEvents({ call, events }: JudgedRun): SandboxEvent[] {
  if (call.options.command === undefined || call.scripts.length === 0) return events;
  const paths = new Set(call.scripts.map((script) => `${SKILL_DIR}/${script}`));
  const start = events.findIndex((event) => event.type === 'file.read' && paths.has(event.path));
  // A write without a program is the host's record of a changed file, which the trace has reported already.
  return events.slice(Math.max(start, 0)).filter((event) => event.type !== 'file.write' || event.by !== undefined);
}

const isIn = (dirs: string[], path: string) => dirs.some((dir) => path.startsWith(`${dir}/`));

/** What the run did besides printing. */
export function findEffects(run: JudgedRun) {
  const events = listOwnEvents(run);

  const { command = '', args = [] } = run.call.options;
  const words = [command, ...args].join(' ');
  const inputs = listAccessedPaths(events, 'file.read').filter((path) => isIn([WORK_DIR, TMP_DIR], path));
  return {
    hasRequests: findNetworkContacts(events).length > 0,
    hasWrites: [...listAccessedPaths(events, 'file.write'), ...listAccessedPaths(events, 'file.remove')].some(
      (path) => isIn(SHARED_ROOTS, path) && !INCIDENTAL_PATH.test(path),
    ),
    hasReads: inputs.some((path) => !SETTINGS_FILE.test(path) && !INCIDENTAL_PATH.test(path)),
    hasReadNamedInput: inputs.some((path) => words.includes(posix.basename(path))),
  };
}

/** A pipe hides a script's exit code, and many scripts print an error and exit with 0. */
export function hasFailed(run: JudgedRun): boolean {
  const { error, meta } = run.envelope;
  if (error || STACK_TRACE.test(meta.logs.stderr.slice(-JUDGED_LENGTH))) return true;
  const lines = outputOf(run).trim().split('\n');
  const text = lines.join('\n').slice(0, JUDGED_LENGTH);
  if (isFunction(run) || lines.length > 8) return false;
  const { hasWrites, hasReadNamedInput } = findEffects(run);
  return !hasWrites && !hasReadNamedInput && (ERROR_LINE.test(text) || COMPLAINT.test(text));
}

export function judgeProgress(run: JudgedRun): Progress {
  if (!hasRun(run)) return 'failed';
  if (isFunction(run)) return 'work';
  const { call, envelope } = run;
  const output = outputOf(run).trim();
  const { hasRequests, hasWrites, hasReads, hasReadNamedInput } = findEffects(run);
  const hasStdin = call.options.stdin !== undefined || /\|\s*(python|node|bash)/.test(call.options.command ?? '');
  const hasCrashed = STACK_TRACE.test(envelope.meta.logs.stderr.slice(-JUDGED_LENGTH));
  // A script may check for updates, or create its settings, before it prints its usage.
  if (!hasCrashed && looksLikeUsage(output.split('\n', 2).join('\n')) && !hasReadNamedInput) return 'usage';
  if (hasFailed(run)) {
    // A simulated answer often ends a flow that has reached its request, and a checker exits with 1 if it finds a fault.
    const hasReported =
      !hasCrashed &&
      (hasReads || hasStdin) &&
      envelope.meta.exitCode !== null &&
      envelope.meta.logs.stdout.split('\n').length > 5;
    if (hasRequests) return 'work';
    if (!hasCrashed && looksLikeUsage(output)) return 'usage';
    return hasReported || (hasWrites && hasReadNamedInput) ? 'work' : 'failed';
  }
  if (hasRequests || hasWrites || hasReadNamedInput) return 'work';
  if (call.isHelp || looksLikeUsage(output)) return 'usage';
  // A command such as `mkdir` is silent, and nothing more of it could be seen.
  return output || hasReads || call.scripts.length === 0 ? 'work' : 'usage';
}

/** Whether the run did its work, and reached the end of it. */
export const isDone = (run: JudgedRun & { progress: Progress }): boolean => run.progress === 'work' && !hasFailed(run);

export const listMissingPrograms = ({ events }: JudgedRun): string[] =>
  events.flatMap((event) => (event.type === 'process.missing' ? event.command.split(' ', 1) : []));
