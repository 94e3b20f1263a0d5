/** Decides whether a failure is the fault of the skill, of its input or of a fleet's worker. */
import type { ErrorCode } from '../../errors.ts';
import type { Failure, ResolvedCall } from '../execution.ts';

const SKILL_FAULT_CODES: ErrorCode[] = [
  ...(['SKILL_ERROR', 'INVALID_OUTPUT', 'MISSING_DEPENDENCY', 'INTERRUPTED'] as const),
  ...(['TIMEOUT', 'CPU_LIMIT', 'MEMORY_LIMIT', 'PROCESS_LIMIT'] as const),
];
/** Codes that skills commonly use for a bad request. HTTP 408 and 429 are left out, as the request is not at fault. */
const INPUT_CODE = /^(4(?!08|29)\d\d|ENOENT|EISDIR)$|invalid|validation|bad.?(input|request|arg)|not.?found|usage/i;
/** 2 is the usage error of argparse and the shell. 64 to 66 are EX_USAGE, EX_DATAERR and EX_NOINPUT in sysexits.h. */
const INPUT_EXIT_CODES = [2, 64, 65, 66];
const INPUT_MESSAGE = /\bENOENT\b|No such file or directory|^usage:|\binvalid (input|argument|url)\b/im;

/** A heuristic over what the skill itself reported, because third-party skills share no convention for errors. */
function isInputFault({ code, message, skillCode = '' }: Failure, exitCode: number | null): boolean {
  if (code !== 'SKILL_ERROR') return false;
  // ENOTFOUND matches the pattern, but is a failed DNS lookup.
  const hasInputCode = skillCode !== 'ENOTFOUND' && INPUT_CODE.test(skillCode);
  return hasInputCode || INPUT_EXIT_CODES.includes(Number(exitCode)) || INPUT_MESSAGE.test(message);
}

/** Whether a fleet's worker went away during the run, which is the fault of neither the skill nor its caller. */
export const isWorkerLost = ({ code, details }: Failure): boolean =>
  code === 'INTERRUPTED' && details?.lostWorker !== undefined;

/** Whether the skill ran and failed, without blaming its input. */
export const isSkillFault = (failure: Failure, exitCode: number | null): boolean =>
  SKILL_FAULT_CODES.includes(failure.code) && !isWorkerLost(failure) && !isInputFault(failure, exitCode);

/** Whether the call runs the skill's entry. A failure of another script or a command says nothing about the skill. */
export const isEntryCall = ({ call, skill }: ResolvedCall): boolean =>
  call.command === undefined && skill.script === skill.entry;
