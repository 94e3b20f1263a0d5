/** Which version of an added skill is meant: by a call, or by what an operator typed. */
import { hash, randomInt } from 'node:crypto';
import { SandboxError } from '../errors.ts';
import type { Store } from '../store/store.ts';
import type { StoredVersion } from '../store/versions.ts';

export const shortDigest = (digest: string): string => digest.slice('sha256:'.length, 'sha256:'.length + 12);

/** `written` is a manifest's version, or the start of a digest. */
export function versionNamed(store: Store, name: string, written: string): StoredVersion {
  const all = store.versions.of(name);
  const start = `sha256:${written.toLowerCase().replace(/^sha256:/, '')}`;
  const bare = (label: string | null) => label?.replace(/^v(?=\d)/i, '');
  const labelled = all.filter(({ version }) => bare(version) === bare(written));
  const [only, another] =
    labelled.length > 0 ? labelled : all.filter(({ digest }) => start.length >= 13 && digest.startsWith(start));
  if (only && !another) return only;
  const known = all.map(({ version, digest }) => `${shortDigest(digest)}${version ? ` (${version})` : ''}`).join(', ');
  throw new SandboxError(
    only ? 'INVALID_INPUT' : 'NOT_FOUND',
    `${name} has ${only ? 'more than one' : 'no'} stored version ${written}.`,
    known ? `Name one by its digest: ${known}.` : 'Only a skill that `sandbox add` has stored has versions.',
  );
}

/**
 * The calls of one task all get the same version, and a call that waits for an approval gets the one that it is for. A
 * canary gets no calls from a caller for whom it is out of service.
 */
export function versionForCall(
  store: Store,
  name: string,
  { caller, taskId }: { caller: string; taskId?: string },
  cause: () => string,
): StoredVersion | undefined {
  const release = store.versions.release(name);
  if (!release?.canary) return release && store.versions.get(name, release.active);
  const { active, canary, share } = release;
  const awaited = store.approvals.awaitedDigest(cause(), name);
  const lot =
    taskId === undefined
      ? randomInt(10_000)
      : hash('sha256', JSON.stringify([caller, taskId, canary]), 'buffer').readUInt32BE() % 10_000;
  const isOut = store.health.outageFor({ name, digest: canary }, caller) !== undefined;
  const drawn = lot < 100 * Number(share) && !isOut ? canary : active;
  return store.versions.get(name, awaited === active || awaited === canary ? awaited : drawn);
}
