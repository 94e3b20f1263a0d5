/** Selects a stored version of a skill: the one that an operator named, or a call's active or canary version. */
import { hash, randomInt } from 'node:crypto';
import { SandboxError } from '../errors.ts';
import type { Store } from '../store/store.ts';
import type { StoredVersion } from '../store/versions.ts';

export const shortDigest = (digest: string): string => digest.slice('sha256:'.length, 'sha256:'.length + 12);

/** Finds a version by its manifest's version or by a digest prefix. Throws unless exactly one matches. */
export function requireVersion(store: Store, name: string, versionOrDigest: string): StoredVersion {
  const all = store.versions.list(name);
  const digestPrefix = `sha256:${versionOrDigest.toLowerCase().replace(/^sha256:/, '')}`;
  const stripV = (label: string | null) => label?.replace(/^v(?=\d)/i, '');
  const labelled = all.filter(({ version }) => stripV(version) === stripV(versionOrDigest));
  const hasPrefix = ({ digest }: StoredVersion) => digestPrefix.length >= 13 && digest.startsWith(digestPrefix);
  const [match, otherMatch] = labelled.length > 0 ? labelled : all.filter(hasPrefix);
  if (match && !otherMatch) return match;
  const known = all.map(({ version, digest }) => `${shortDigest(digest)}${version ? ` (${version})` : ''}`).join(', ');
  throw new SandboxError(
    match ? 'INVALID_INPUT' : 'NOT_FOUND',
    `${name} has ${match ? 'more than one' : 'no'} stored version ${versionOrDigest}.`,
    known ? `Name one by its digest: ${known}.` : 'Only a skill that `sandbox add` has stored has versions.',
  );
}

/**
 * Sends the canary's share of calls to the canary. All calls of a task get the same version, and a call with a pending
 * approval gets the version that the approval is for. A canary gets no calls from a caller for whom it is out of
 * service.
 */
export function chooseVersion(
  store: Store,
  name: string,
  { caller, taskId }: { caller: string; taskId?: string },
  hashCall: () => string,
): StoredVersion | undefined {
  const release = store.versions.getRelease(name);
  if (!release?.canary) return release && store.versions.get(name, release.active);
  const { active, canary, share } = release;
  const awaitedDigest = store.approvals.findAwaitedDigest(hashCall(), name);
  const bucket =
    taskId === undefined
      ? randomInt(10_000)
      : hash('sha256', JSON.stringify([caller, taskId, canary]), 'buffer').readUInt32BE() % 10_000;
  const isCanaryUnhealthy = store.health.findOutage({ name, digest: canary }, caller) !== undefined;
  const chosen = bucket < 100 * Number(share) && !isCanaryUnhealthy ? canary : active;
  return store.versions.get(name, awaitedDigest === active || awaitedDigest === canary ? awaitedDigest : chosen);
}
