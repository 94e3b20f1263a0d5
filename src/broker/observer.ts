/** Lets a caller see what a run sends and writes. While a call has an observer, its backend also traces the skill. */
import type { Readable } from 'node:stream';
import { scanWorkDir } from './files/edits.ts';
import { openContent } from './files/scan.ts';
import type { VirtualFs } from './files/virtual-fs.ts';
import type { OutgoingRequest } from './network.ts';

export type ObservedRequest = Omit<OutgoingRequest, 'signal'>;

export interface WrittenFile {
  path: string;
  bytes: number;
  open(): Readable;
}

export interface RunObserver {
  /** Receives each request as the skill made it, before the policy is applied or any secret is substituted. */
  onRequest(request: ObservedRequest): void;
  /** Receives the files that the run created or changed in its working directory, once it has ended. */
  onFiles(files: WrittenFile[]): Promise<void>;
}

export async function listWrittenFiles(fs: VirtualFs): Promise<WrittenFile[]> {
  const { files, edits } = await scanWorkDir(fs);
  return edits.flatMap(({ path }) => {
    const node = files.get(path)?.node;
    return node?.kind === 'file' ? { path, bytes: node.size, open: () => openContent(fs, node) } : [];
  });
}
