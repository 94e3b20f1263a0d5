/** Serves a guest's file requests from the call's virtual file system, and tracks its open files. */

import { posix } from 'node:path';
import type { EventLog } from '../../broker/event-log.ts';
import { FileError } from '../../broker/files/errors.ts';
import type { FsNode } from '../../broker/files/nodes.ts';
import type { PathLocation, VirtualFs } from '../../broker/files/virtual-fs.ts';
import { getErrorCode, SandboxError } from '../../errors.ts';
import { isAtOrBelow } from '../../paths.ts';
import { HOME_DIR, PLUGIN_DIR, SKILL_DIR, TMP_DIR, WORK_DIR } from '../../sandbox-paths.ts';
import { MB } from '../../units.ts';
import type { FileRequest, FileStat, OpenFlag } from './protocol.ts';

interface OpenFile {
  node: FsNode;
  path: string;
  flags: OpenFlag[];
}

const MAX_OPEN_FILES = 1024;
/** Requests are served synchronously on the host's event loop, so each must be small. */
export const MAX_CHUNK_BYTES = 1 * MB;
const VISIBLE_DIRS = [SKILL_DIR, PLUGIN_DIR, WORK_DIR, HOME_DIR, TMP_DIR];

function toFileStat(node: FsNode): FileStat {
  const { kind, inode, mode, atimeMs, mtimeMs, ctimeMs, birthtimeMs, readOnly } = node;
  const target = node.kind === 'link' ? node.target : undefined;
  const size = node.kind === 'file' ? node.size : target === undefined ? 4096 : Buffer.byteLength(target);
  return { kind, inode, mode, atimeMs, mtimeMs, ctimeMs, birthtimeMs, readOnly, size, target };
}

/** What the user has made read-only in a workspace is so for the skill too, until it runs `chmod`. */
function requireWritePermission({ source, mode }: FsNode): void {
  if (source && !(mode & 0o200)) throw new FileError('EACCES');
}

/** Checks the folder of an entry that is about to be added or removed. A missing or existing entry is reported first. */
function checkParent(place: PathLocation, change: 'add' | 'remove'): PathLocation {
  if ((change === 'add') === !place.node) requireWritePermission(place.parent);
  return place;
}

export class FileRequests {
  readonly #tree: VirtualFs;
  readonly #eventLog: EventLog;
  readonly #openFiles = new Map<number, OpenFile>();
  /** 0, 1 and 2 are the standard streams. */
  #lastHandle = 2;

  constructor(tree: VirtualFs, eventLog: EventLog) {
    this.#tree = tree;
    this.#eventLog = eventLog;
  }

  /** Throws an error whose `code` is an errno name. */
  serve(request: FileRequest, body: Buffer): { value?: unknown; bytes?: Buffer } | undefined {
    const tree = this.#tree;
    switch (request.op) {
      case 'open':
        return { value: this.#openFile(request.path, request.flags, request.mode) };
      case 'write-file': {
        const { handle } = this.#openFile(request.path, request.flags, request.mode);
        try {
          return this.serve({ op: 'write', handle, position: request.appends ? null : 0 }, body);
        } catch (error) {
          if (error instanceof SandboxError) throw error;
          return { value: getErrorCode(error) ?? 'EIO' };
        } finally {
          this.serve({ op: 'close', handle }, body);
        }
      }
      case 'close': {
        const { node } = this.#getOpenFile(request.handle);
        this.#openFiles.delete(request.handle);
        return node.kind === 'file' ? void tree.release(node) : undefined;
      }
      case 'read':
        return {
          bytes: tree.read(
            this.#getRegularFile(request.handle, 'read').node,
            request.position,
            Math.min(request.length, MAX_CHUNK_BYTES),
          ),
        };
      case 'write': {
        const { node, path } = this.#getRegularFile(request.handle, 'write');
        if (body.length > MAX_CHUNK_BYTES) throw new FileError('EINVAL');
        return void tree.write(node, path, request.position ?? node.size, body);
      }
      case 'truncate': {
        const { node, path } = this.#getRegularFile(request.handle, 'write');
        return void tree.truncate(node, path, request.length);
      }
      case 'stat':
        return { value: toFileStat(this.#resolveTarget(request.target).node) };
      case 'lstat':
        return { value: toFileStat(tree.find(request.path, request.path.endsWith('/'))) };
      case 'realpath':
        return { value: tree.locate(request.path, true).path };
      case 'symlink': {
        const place = tree.locate(request.path);
        tree.link(checkParent(place, 'add'), request.target);
        return void this.#eventLog.emit({ type: 'file.write', path: place.path });
      }
      case 'chmod':
      case 'utimes': {
        const { node, path } = this.#resolveTarget(request.target);
        tree.requireWritable(node, path);
        if (request.op === 'chmod' && node.kind === 'file') tree.copyUp(node, path);
        const change =
          request.op === 'chmod'
            ? { mode: request.mode & 0o777 }
            : { atimeMs: request.atimeMs, mtimeMs: request.mtimeMs };
        return void Object.assign(node, change, { ctimeMs: Date.now() });
      }
      case 'list': {
        const node = tree.find(request.path);
        if (node.kind !== 'directory') throw new FileError('ENOTDIR');
        return { value: tree.list(node) };
      }
      case 'mkdir':
        return void tree.create(checkParent(tree.locate(request.path), 'add'), 'directory', request.mode);
      case 'rmdir':
      case 'unlink': {
        const place = tree.locate(request.path);
        tree.remove(checkParent(place, 'remove'), request.op === 'rmdir' ? 'directory' : 'file');
        return void this.#eventLog.emit({ type: 'file.remove', path: place.path });
      }
      case 'rename': {
        const [from, to] = [tree.locate(request.from), tree.locate(request.to)];
        if (from.node) for (const { parent } of [from, to]) requireWritePermission(parent);
        tree.rename(from, to);
        this.#eventLog.emit({ type: 'file.remove', path: from.path });
        return void this.#eventLog.emit({ type: 'file.write', path: to.path });
      }
    }
  }

  #openFile(givenPath: string, flags: OpenFlag[], mode: number): { handle: number; stat: FileStat } {
    const tree = this.#tree;
    if (this.#openFiles.size >= MAX_OPEN_FILES) throw new FileError('EMFILE');
    const writes = flags.some((flag) => flag !== 'read');
    const absolutePath = posix.resolve(tree.cwd, givenPath);
    if (![...VISIBLE_DIRS, ...tree.workRoots].some((dir) => isAtOrBelow(dir, absolutePath)))
      this.#eventLog.deny({
        kind: 'file',
        target: absolutePath,
        reason: "the host's files are not visible in the sandbox",
      });

    const place = tree.locate(givenPath, !flags.includes('exclusive'));
    const mustCreate = flags.includes('create') && (!place.node || flags.includes('exclusive'));
    const node = mustCreate ? tree.create(checkParent(place, 'add'), 'file', mode) : place.node;
    if (!node) throw new FileError('ENOENT');
    if (writes && node.kind === 'directory') throw new FileError('EISDIR');
    if (writes) tree.requireWritable(node, place.path);
    if (flags.includes('write') || flags.includes('truncate')) requireWritePermission(node);
    if (node.kind === 'file') tree.layer?.refreshSize(node);
    if (node.kind === 'file' && flags.includes('truncate')) tree.truncate(node, place.path, 0);
    if (node.kind === 'file' && !node.readOnly) node.references++;

    this.#openFiles.set(++this.#lastHandle, { node, path: place.path, flags });
    this.#eventLog.emit({ type: writes ? 'file.write' : 'file.read', path: place.path });
    return { handle: this.#lastHandle, stat: toFileStat(node) };
  }

  #getOpenFile(handle: number): OpenFile {
    const open = this.#openFiles.get(handle);
    if (!open) throw new FileError('EBADF');
    return open;
  }

  #getRegularFile(handle: number, use: 'read' | 'write') {
    const { node, path, flags } = this.#getOpenFile(handle);
    if (!flags.includes(use)) throw new FileError('EBADF');
    if (node.kind !== 'file') throw new FileError('EISDIR');
    return { node, path };
  }

  #resolveTarget(target: string | number): { node: FsNode; path: string } {
    return typeof target === 'number' ? this.#getOpenFile(target) : { node: this.#tree.find(target), path: target };
  }
}
