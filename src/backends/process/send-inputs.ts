/** Produces the stream of all that a sandbox starts with: the copy of the workspace, and then the call's own files. */

import { Readable } from 'node:stream';
import type { InputListing } from '../../broker/files/transfer.ts';
import type { VirtualFs } from '../../broker/files/virtual-fs.ts';
import { timeSliced } from '../../concurrency.ts';
import { batchFrames, encodeEntry, encodeFile } from './file-frames.ts';
import type { WorkspaceCopy } from './workspace-copy/plan.ts';
import { encodeWorkspace } from './workspace-copy/send.ts';

function* encodeInputs(vfs: VirtualFs, inputs: InputListing, copy: WorkspaceCopy | undefined): Generator<Buffer> {
  if (copy) yield* encodeWorkspace(copy.workspace);
  for (const folder of inputs.folders) yield encodeEntry({ op: 'folder', ...folder });
  for (const link of inputs.links) yield encodeEntry({ op: 'symlink', ...link });
  for (const { path, mode, node } of inputs.files) {
    const header = { op: 'file', path, mode, mtimeMs: node.mtimeMs } as const;
    yield* encodeFile(header, (position, length) => vfs.read(node, position, length));
  }
}

export const streamInputs = (vfs: VirtualFs, inputs: InputListing, copy?: WorkspaceCopy): Readable =>
  Readable.from(timeSliced(batchFrames(encodeInputs(vfs, inputs, copy))), { objectMode: false });
