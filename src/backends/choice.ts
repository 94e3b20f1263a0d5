/** Decides which backend runs a call, and says why. These functions do no I/O. */
import { type BackendName, type BackendSetting, isSandboxed } from '../backend-names.ts';
import { SandboxError } from '../errors.ts';
import type { Support, Unsupported } from './backend.ts';

/** `sandbox policy explain --json` prints this object. */
export interface BackendChoice {
  backend: BackendName;
  reason: string;
  /** What the user could change so that a preferred backend would run the call instead. */
  alternativeFix?: string;
}

/** Returns the backend that the policy or the caller names. A caller may name one only if the policy does not. */
export function findRequestedBackend(byPolicy: BackendSetting, byCaller: BackendSetting): BackendChoice | undefined {
  if (byPolicy === 'auto')
    return byCaller === 'auto' ? undefined : { backend: byCaller, reason: 'the caller asks for it' };
  if (byCaller === 'auto' || byCaller === byPolicy) return { backend: byPolicy, reason: 'the policy asks for it' };
  throw new SandboxError(
    'PERMISSION_DENIED',
    `The policy runs this skill in the ${byPolicy} backend only.`,
    'Do not name a backend in the call, or set "backend: auto" in the policy.',
  );
}

/**
 * Chooses the first backend in `answers` that supports the call, and throws if none does. A backend that gives no
 * reason of its own is a fallback: the reason is then why the sandboxes before it declined.
 */
export function chooseBackend(answers: Map<BackendName, Support>, requested?: BackendChoice): BackendChoice {
  const declined: Unsupported[] = [];
  const joinReasons = () => declined.map(({ reason }) => reason).join(', and ') || 'it is the first choice';
  const joinHints = () => declined.flatMap(({ hint }) => hint ?? []).join(' ') || undefined;
  for (const [backend, support] of answers) {
    if (!support.isSupported) {
      if (isSandboxed(backend)) declined.push(support);
    } else if (requested) return requested;
    else if (support.reason) return { backend, reason: support.reason };
    else return { backend, reason: joinReasons(), alternativeFix: joinHints() };
  }
  const [lastResort] = [...answers].find(([, support]) => !support.isSupported && support.isLastResort) ?? [];
  if (lastResort) return { backend: lastResort, reason: 'no other backend can run the call' };
  throw new SandboxError(
    'BACKEND_UNAVAILABLE',
    `${requested ? `The ${requested.backend} backend cannot` : 'No backend can'} run this call, because ${joinReasons()}.`,
    requested
      ? 'Leave the backend at "auto", in the policy and in the call.'
      : (joinHints() ?? 'Run `sandbox doctor`.'),
  );
}
