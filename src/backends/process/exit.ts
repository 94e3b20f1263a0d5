/** Works out how a run ended, from the agent's last request and the reports of the function runner. */
import type { EventLog } from '../../broker/event-log.ts';
import { SandboxError, tryOrUndefined } from '../../errors.ts';
import { parseJson } from '../../json.ts';
import { limitError } from '../../policy/limits.ts';
import type { RunExit, RunSpec } from '../backend.ts';
import { inexactInputError, UNAWAITED_WARNINGS, unserializableResultError } from '../function-end.ts';
import { type EndRequest, runnerReport } from './protocol.ts';

/** The runner shares a process with the skill, so a line may hold anything. */
const parseReport = (line: string) => tryOrUndefined(() => runnerReport.parse(parseJson(line)));

const stopped = (error: SandboxError): RunExit => ({ kind: 'stopped', error });

/** `reports` has a `function` line if a function was called, then a line on how it ended, then the returned JSON. */
export function toRunExit(end: EndRequest, reports: string, spec: RunSpec, eventLog: EventLog): RunExit {
  const { limits } = spec.policy;
  if (end.exceeded) return stopped(limitError(end.exceeded, limits));
  const [first = '', second = ''] = reports.split('\n', 2);
  const inFunction = parseReport(first)?.kind === 'function';
  const report = parseReport(inFunction ? second : first);
  switch (report?.kind) {
    case 'returned': {
      if (end.exitCode !== 0) break;
      if (report.unawaited) eventLog.warn(UNAWAITED_WARNINGS[report.unawaited]);
      const json = reports.slice(first.length + second.length + 2);
      if (Buffer.byteLength(json) > limits.output) return stopped(limitError('output', limits));
      return { kind: 'returned', json };
    }
    case 'threw':
      return { ...report, inFunction };
    case 'unserializable':
      return stopped(unserializableResultError(report.message));
    case 'inexact-input':
      return stopped(inexactInputError(report.message));
    case 'no-function': {
      const message = `The manifest says "form: function", but ${spec.script} has none to call.`;
      return stopped(new SandboxError('INVALID_SKILL', message, 'Export one, or in Python define run(input).'));
    }
  }
  return { kind: 'exited', exitCode: end.exitCode };
}

export function describeKilledProcesses(
  { count, commands }: NonNullable<EndRequest['killed']>,
  eventLog: EventLog,
): string {
  // A command line may hold a secret, which could no longer be recognized once it was cut short.
  const names = commands.map((command) => JSON.stringify(eventLog.redact(command).slice(0, 80)));
  if (count > names.length) names.push(`and ${count - names.length} more`);
  const subject = count === 1 ? '1 process that was' : `${count} processes that were`;
  return `The sandbox ended ${subject} still running when the skill finished: ${names.join(', ')}. No process outlives its call, so start a server and use it in the same call.`;
}
