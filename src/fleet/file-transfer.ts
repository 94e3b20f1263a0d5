/** A call's files on a link, in either direction. */
import { createHash, type Hash } from 'node:crypto';
import type { FsEntry } from '../broker/files/fs-entry.ts';
import type { FileNode } from '../broker/files/nodes.ts';
import { openContent } from '../broker/files/scan.ts';
import { createReceivedFile, type InputListing, receiveDir, receiveLink } from '../broker/files/transfer.ts';
import type { VirtualFs } from '../broker/files/virtual-fs.ts';
import type { Link } from './link.ts';
import type { FileMessage } from './messages.ts';

/** It holds little more than one piece of a file at a time. It rejects with the signal's reason. */
export async function sendFiles(
  link: Link,
  tree: VirtualFs,
  transfer: InputListing,
  signal: AbortSignal,
): Promise<void> {
  const send = (message: FileMessage, body?: Buffer) => link.send(message, body);
  for (const folder of transfer.folders) send({ type: 'folder', ...folder });
  for (const symlink of transfer.links) send({ type: 'symlink', ...symlink });
  for (const { path, mode, node } of transfer.files) {
    send({ type: 'file', path, mode });
    for await (const chunk of openContent(tree, node)) {
      send({ type: 'bytes' }, chunk);
      await link.drained();
      signal.throwIfAborted();
      if (link.closed.aborted) return;
    }
  }
}

/** Whatever arrives lands in the working directory or a kept HOME, under the tree's quota. */
export class FileReceiver {
  readonly #tree: VirtualFs;
  readonly #recordOriginal: (path: string, entry: FsEntry) => void;
  #current: { file: FileNode; path: string; hash: Hash } | undefined;

  /** A worker receives the run's `inputs`, and the server its `outputs`. */
  constructor(tree: VirtualFs, direction: 'inputs' | 'outputs') {
    this.#tree = tree;
    this.#recordOriginal = (path, entry) => direction === 'inputs' && tree.originals.set(path, { entry });
  }

  receive(message: FileMessage, body: Buffer): void {
    const tree = this.#tree;
    if (message.type === 'folder') {
      this.#recordOriginal(receiveDir(tree, message.path, message.mode), { kind: 'directory', mode: message.mode });
      return;
    }
    if (message.type === 'symlink') {
      this.#recordOriginal(receiveLink(tree, message.path, message.target), { kind: 'link', target: message.target });
      return;
    }
    if (message.type === 'file')
      this.#current = { ...createReceivedFile(tree, message.path, message.mode), hash: createHash('sha256') };
    if (!this.#current) throw new Error('it sent the content of no file');
    const { file, path, hash } = this.#current;
    tree.write(file, path, file.size, body);
    file.sha256 = hash.update(body).copy().digest('hex');
    this.#recordOriginal(path, { kind: 'file', bytes: file.size, sha256: file.sha256, mode: file.mode });
  }
}
