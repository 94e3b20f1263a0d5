/** Gives an HTTP client a call's change set and the files that the call wrote, and nothing else of the host's. */
import { createHash, hash } from 'node:crypto';
import { constants, type FileHandle, open } from 'node:fs/promises';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import type { FileEntry } from '../broker/files/fs-entry.ts';
import { createSecretRedactor } from '../broker/secrets.ts';
import { type Change, type ChangeSet, describeReason, toChangedFiles } from '../changes/change-set.ts';
import { HostDir } from '../changes/host-dir.ts';
import { SandboxError } from '../errors.ts';
import { isWithin, resolveRealPath } from '../paths.ts';
import type { RuntimeServices } from '../runtime/services.ts';
import { MB } from '../units.ts';
import type { RouteRequest } from './route.ts';

const BLOCK_BYTES = MB;
const MAX_DIFF_LENGTH = MB;

/** `wasHeld` says that the call itself did not apply the set, whatever has been done with it since. */
type FoundSet = ChangeSet & { wasHeld: boolean };
export type CallChanges = Awaited<ReturnType<typeof describeChanges>>;

export async function findChangeSet(request: RouteRequest<{ id: string }>): Promise<FoundSet> {
  const { changes, store } = request.runtime.services;
  const { executionId, caller, envelope } = await request.executions.show(request.params.id);
  const set = changes.records.get(envelope?.meta.replayOf ?? executionId);
  // A token may be named like a program's local caller, and must not get the files of that user's project.
  const ownDir = await resolveRealPath(store.filesDir(caller));
  if (set && (request.identity.role === 'admin' || isWithin(ownDir, set.folder)))
    return { ...set, wasHeld: envelope?.meta.changes?.state !== 'applied' };
  throw new SandboxError('NOT_FOUND', 'This call has no stored change set.', 'One is kept for up to 7 days.');
}

export async function describeChanges({ changes, store, policy }: RuntimeServices, set: FoundSet, withDiff: boolean) {
  const { formatDiff } = await import('../changes/diff.ts');
  // A held set may replace a file that the skill could not read.
  const showsOld = ({ saved }: Change) => saved && !set.wasHeld;
  const stored = changes.records.blobsOf(set.id).read;
  const { redact } = createSecretRedactor([...policy.secrets]);
  const diff = withDiff
    ? redact(await formatDiff(set.changes, new HostDir(set), stored, undefined, showsOld))
    : undefined;
  const isCut = diff && diff.length > MAX_DIFF_LENGTH;
  return {
    state: set.state,
    reasons: set.reasons.map((reason) => describeReason(reason).replaceAll(store.dir, 'the state folder')),
    /** Null for the folder that the server keeps for a caller. */
    folder: isWithin(await resolveRealPath(store.filesDir()), set.folder) ? null : set.folder,
    files: set.changes.flatMap(toChangedFiles),
    diff: isCut ? `${diff.slice(0, MAX_DIFF_LENGTH)}\n[cut: \`sandbox changes show\` prints the rest]\n` : diff,
  };
}

async function* readBlocks(file: FileHandle, bytes: number): AsyncGenerator<Buffer> {
  for (let position = 0; position < bytes; position += BLOCK_BYTES) {
    const block = Buffer.alloc(Math.min(BLOCK_BYTES, bytes - position));
    yield block.subarray(0, (await file.read(block, 0, block.length, position)).bytesRead);
  }
}

/** Streams a file if it has the entry's content. Each block is checked again as it is sent, in case the file changes. */
async function openIfUnchanged(path: string, { bytes, sha256 }: FileEntry): Promise<Readable | undefined> {
  await using cleanup = new AsyncDisposableStack();
  const file = cleanup.use(await open(path, constants.O_NOFOLLOW | constants.O_NONBLOCK).catch(() => undefined));
  const stats = await file?.stat();
  if (!file || !stats?.isFile() || stats.size !== bytes) return undefined;
  const [whole, blockHashes] = [createHash('sha256'), [] as string[]];
  for await (const block of readBlocks(file, bytes)) {
    whole.update(block);
    blockHashes.push(hash('sha256', block));
  }
  if (whole.digest('hex') !== sha256) return undefined;
  async function* send(file: FileHandle) {
    for await (const block of readBlocks(file, bytes)) {
      if (hash('sha256', block) !== blockHashes.shift()) throw new Error('The file changed while it was being sent.');
      yield block;
    }
  }
  cleanup.move();
  return Readable.from(send(file), { objectMode: false }).once('close', () => file.close().catch(() => {}));
}

export async function openWrittenFile({ changes }: RuntimeServices, set: ChangeSet, path: string) {
  const { after, credentials, saved } = set.changes.find((change) => change.path === path) ?? {};
  // The host has put credentials back into such a file of git's, and the skill never saw those.
  if (after?.kind === 'file' && !credentials) {
    const stored = await changes.records
      .blobsOf(set.id)
      .read(after)
      .catch(() => undefined);
    const source = stored ?? (saved ? join(set.folder, path) : undefined);
    const content =
      typeof source === 'string'
        ? await openIfUnchanged(source, after)
        : source && Readable.from([source], { objectMode: false });
    if (content) return { content, bytes: after.bytes };
  }
  const hint = 'The file may have expired, or been changed or deleted since.';
  throw new SandboxError('NOT_FOUND', 'No such file is available as this call wrote it.', hint);
}
