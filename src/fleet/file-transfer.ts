/** Sends and receives a call's files over a link. The server and the worker both use it. */
import { createHash, type Hash } from 'node:crypto';
import type { FsEntry } from '../broker/files/fs-entry.ts';
import type { FileNode } from '../broker/files/nodes.ts';
import { openContent } from '../broker/files/scan.ts';
import { createReceivedFile, type InputListing, receiveDir, receiveLink } from '../broker/files/transfer.ts';
import type { VirtualFs } from '../broker/files/virtual-fs.ts';
import type { Link } from './link.ts';
import type { FileMessage } from './messages.ts';

/** Waits for the link to drain after each chunk, to bound memory use. Rejects with the signal's reason if aborted. */
export async function sendFiles(link: Link, vfs: VirtualFs, listing: InputListing, signal: AbortSignal): Promise<void> {
  const send = (message: FileMessage, body?: Buffer) => link.send(message, body);
  for (const dir of listing.folders) send({ type: 'folder', ...dir });
  for (const symlink of listing.links) send({ type: 'symlink', ...symlink });
  for (const { path, mode, node } of listing.files) {
    send({ type: 'file', path, mode });
    for await (const chunk of openContent(vfs, node)) {
      send({ type: 'bytes' }, chunk);
      await link.drained();
      signal.throwIfAborted();
      if (link.closed.aborted) return;
    }
  }
}

/** Writes received files into the working directory or a persistent HOME, subject to the call's disk limits. */
export class FileReceiver {
  readonly #vfs: VirtualFs;
  readonly #recordOriginal: (path: string, entry: FsEntry) => void;
  #current: { file: FileNode; path: string; hash: Hash } | undefined;

  /** A worker receives `inputs`, which it records to detect changes later. The server receives `outputs`. */
  constructor(vfs: VirtualFs, direction: 'inputs' | 'outputs') {
    this.#vfs = vfs;
    this.#recordOriginal = (path, entry) => direction === 'inputs' && vfs.originals.set(path, { entry });
  }

  receive(message: FileMessage, body: Buffer): void {
    const vfs = this.#vfs;
    if (message.type === 'folder') {
      this.#recordOriginal(receiveDir(vfs, message.path, message.mode), { kind: 'directory', mode: message.mode });
      return;
    }
    if (message.type === 'symlink') {
      this.#recordOriginal(receiveLink(vfs, message.path, message.target), { kind: 'link', target: message.target });
      return;
    }
    if (message.type === 'file')
      this.#current = { ...createReceivedFile(vfs, message.path, message.mode), hash: createHash('sha256') };
    if (!this.#current) throw new Error('it sent file content before any file');
    const { file, path, hash } = this.#current;
    vfs.write(file, path, file.size, body);
    file.sha256 = hash.update(body).copy().digest('hex');
    this.#recordOriginal(path, { kind: 'file', bytes: file.size, sha256: file.sha256, mode: file.mode });
  }
}
