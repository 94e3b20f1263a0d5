/** Lets a caller see what a run sends and writes. While a call has an observer, its backend also traces the skill. */
import type { Readable } from 'node:stream';
import { scanWorkDir } from './files/edits.ts';
import { openContent } from './files/scan.ts';
import type { VirtualFs } from './files/virtual-fs.ts';
import type { OutgoingRequest } from './http/messages.ts';

export type ObservedRequest = Pick<OutgoingRequest<Buffer>, 'url' | 'method' | 'headers' | 'body'>;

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

/** Shows the observer the request now, and each WebSocket message later, as the body of another request. */
export function observeRequest(request: OutgoingRequest<Buffer>, observer: RunObserver): OutgoingRequest<Buffer> {
  const { url, method, webSocket } = request;
  observer.onRequest(request);
  const onMessage = (body: Buffer) => observer.onRequest({ url, method, headers: [], body });
  return webSocket ? { ...request, webSocket: { ...webSocket, onMessage } } : request;
}

export async function listWrittenFiles(fs: VirtualFs): Promise<WrittenFile[]> {
  const { files, edits } = await scanWorkDir(fs);
  return edits.flatMap(({ path }) => {
    const node = files.get(path)?.node;
    return node?.kind === 'file' ? { path, bytes: node.size, open: () => openContent(fs, node) } : [];
  });
}
