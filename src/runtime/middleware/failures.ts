/** Whose fault a failure is. */
import type { ErrorCode } from '../../errors.ts';
import type { Failure, ResolvedCall } from '../services.ts';

const SKILL_FAULT_CODES: ErrorCode[] = [
  ...(['SKILL_ERROR', 'INVALID_OUTPUT', 'MISSING_DEPENDENCY', 'INTERRUPTED'] as const),
  ...(['TIMEOUT', 'CPU_LIMIT', 'MEMORY_LIMIT', 'PROCESS_LIMIT'] as const),
];
/** The codes by which skills say that the request was wrong. 408 and 429 are the server's trouble. */
const INPUT_CODE = /^(4(?!08|29)\d\d|ENOENT|EISDIR)$|invalid|validation|bad.?(input|request|arg)|not.?found|usage/i;
/** argparse's and the shell's, and those of sysexits.h for usage, data and a missing input. */
const INPUT_EXIT_CODES = [2, 64, 65, 66];
const INPUT_MESSAGE = /\bENOENT\b|No such file or directory|^usage:|\binvalid (input|argument|url)\b/im;

function isInputFault({ code, message, skillCode = '' }: Failure, exitCode: number | null): boolean {
  if (code !== 'SKILL_ERROR') return false;
  // A name that does not resolve is not the input's fault.
  const byCode = skillCode !== 'ENOTFOUND' && INPUT_CODE.test(skillCode);
  return byCode || INPUT_EXIT_CODES.includes(Number(exitCode)) || INPUT_MESSAGE.test(message);
}

/** Whether a fleet's worker went away during the run, which is the fault of neither the skill nor its caller. */
export const isWorkerLost = ({ code, details }: Failure): boolean =>
  code === 'INTERRUPTED' && details?.lostWorker !== undefined;

/** Whether the skill ran and failed, and has not said that the input is why. */
export const isSkillFault = (failure: Failure, exitCode: number | null): boolean =>
  SKILL_FAULT_CODES.includes(failure.code) && !isWorkerLost(failure) && !isInputFault(failure, exitCode);

/** Whether the call is of the skill as it was meant to be called. A caller's own command can fail as it likes. */
export const isEntryCall = ({ execution: { call }, skill }: ResolvedCall): boolean =>
  call.command === undefined && skill.script === skill.entry;
