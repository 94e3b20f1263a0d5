/** A call's files on a link, in either direction. */
import { createHash, type Hash } from 'node:crypto';
import type { Readable } from 'node:stream';
import { createReceived, receiveFolder } from '../broker/files/lending.ts';
import type { FileNode } from '../broker/files/nodes.ts';
import type { FileTree } from '../broker/files/tree.ts';
import type { Link } from './link.ts';
import type { FileMessage } from './messages.ts';

export interface Parcel {
  folders: string[];
  files: { path: string; mode: number; open(): Readable }[];
}

/** It holds little more than one piece of a file at a time. It rejects with the signal's reason. */
export async function sendFiles(link: Link, { folders, files }: Parcel, signal: AbortSignal): Promise<void> {
  const send = (message: FileMessage, body?: Buffer) => link.send(message, body);
  for (const path of folders) send({ type: 'folder', path });
  for (const { path, mode, open } of files) {
    send({ type: 'file', path, mode });
    for await (const chunk of open()) {
      send({ type: 'bytes' }, chunk);
      await link.drained();
      signal.throwIfAborted();
      if (link.over.aborted) return;
    }
  }
}

/** Whatever arrives lands in the working directory or a kept HOME, under the tree's quota. */
export class FileReceiver {
  /** By the path that each was sent under. */
  readonly received = new Map<string, FileNode>();
  readonly #tree: FileTree;
  #open: { file: FileNode; path: string; hash: Hash } | undefined;

  constructor(tree: FileTree) {
    this.#tree = tree;
  }

  take(message: FileMessage, body: Buffer): void {
    if (message.type === 'folder') {
      receiveFolder(this.#tree, message.path);
      return;
    }
    if (message.type === 'file') {
      this.#open = { ...createReceived(this.#tree, message.path, message.mode), hash: createHash('sha256') };
      this.received.set(message.path, this.#open.file);
    }
    if (!this.#open) throw new Error('it sent the content of no file');
    const { file, path, hash } = this.#open;
    this.#tree.write(file, path, file.size, body);
    file.sha256 = hash.update(body).copy().digest('hex');
  }
}
