/**
 * Chooses the error and the hint for a skill that failed. The evidence is the error that the skill ended with, and what
 * the broker and the backend saw. A skill writes that text, so a hint repeats from it at most a short, plain name.
 */
import { findLastError } from '../../backends/last-error.ts';
import type { SandboxError } from '../../errors.ts';
import { type EntryPoint, HintedError, hintFor } from '../../hints.ts';
import type { FailedRun } from './failed-run.ts';
import { findHint } from './recognize.ts';

/** What programs say when a request has failed, or when they have parsed the text of a 403 as if it were data. */
const REQUEST_FAILURE =
  /\b403\b|forbidden|denied|network|offline|connect|reach|fetch|download|upload|request|response|proxy|http|url|\bapi\b|server|status|json|pars(e|ing)/i;

/** A skill may carry on after a denied request, such as an update check, and fail later for a reason of its own. */
function mayFollowFrom(denial: SandboxError, lastError: string): boolean {
  if (denial.code !== 'NETWORK_DENIED' || lastError.trim() === '') return true;
  const host = URL.parse(String(denial.details.url))?.hostname;
  return REQUEST_FAILURE.test(lastError) || (!!host && lastError.includes(host));
}

/** `failure` is the `SKILL_ERROR` with the skill's own message. */
export function explainFailure(failure: SandboxError, run: FailedRun): SandboxError {
  const { exit, logs, broker, likelyCause } = run;
  const hasCrashed = exit.kind === 'threw' || (exit.kind === 'exited' && exit.exitCode !== 0);
  const lastError = 'reported' in failure.details ? failure.message : findLastError(exit, logs);
  const ownHint = findHint(lastError, run);

  const denial = broker.lastDenialError;
  const isDenialBlamed =
    denial && !likelyCause && mayFollowFrom(denial, lastError) && (!ownHint || /\b403\b/.test(lastError));
  const cause = isDenialBlamed ? denial : likelyCause;
  const hint = (entryPoint: EntryPoint) => {
    const advice = cause ? hintFor(cause, entryPoint) : (ownHint?.(entryPoint) ?? failure.hint);
    if (!denial || (isDenialBlamed && hasCrashed)) return advice;
    const aboutDenial = `${denial.message} ${hintFor(denial, entryPoint)}`;
    return isDenialBlamed
      ? aboutDenial
      : `${advice}\nThe skill carried on after this, which may be unrelated: ${aboutDenial}`;
  };
  // A skill that reports its failure and exits normally keeps its own message and code.
  if (!cause || !hasCrashed) return new HintedError(failure.code, failure.message, hint, failure.details);
  const details = { ...cause.details, skillMessage: failure.message, ...failure.details };
  return new HintedError(cause.code, cause.message, hint, details);
}
