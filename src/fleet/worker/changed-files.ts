/** Sends the server the files that a run changed, in its working directory and in a persistent HOME. */
import { findEdits } from '../../broker/files/edits.ts';
import { scanFiles } from '../../broker/files/scan.ts';
import type { InputListing } from '../../broker/files/transfer.ts';
import type { VirtualFs } from '../../broker/files/virtual-fs.ts';
import { HOME_DIR, WORK_DIR } from '../../sandbox-paths.ts';
import { sendFiles } from '../file-transfer.ts';
import type { Link } from '../link.ts';
import type { WorkerMessage } from '../messages.ts';

export async function sendChangedFiles(link: Link, vfs: VirtualFs, signal: AbortSignal): Promise<void> {
  const listing: InputListing = { folders: [], files: [], links: [] };
  const removed: string[] = [];
  for (const root of vfs.persistentRoots.has(HOME_DIR) ? ([WORK_DIR, HOME_DIR] as const) : ([WORK_DIR] as const)) {
    const files = await scanFiles(vfs, root);
    for (const { path: relative, original } of findEdits(vfs, root, files)) {
      const [path, node] = [root === HOME_DIR ? `${HOME_DIR}/${relative}` : relative, files.get(relative)?.node];
      if (original && !(original.kind === 'file' && node?.kind === 'file')) removed.unshift(path);
      if (node?.kind === 'file') listing.files.push({ path, mode: node.mode, node });
      if (node?.kind === 'link') listing.links.push({ path, target: node.target });
      if (node?.kind === 'directory') listing.folders.push({ path, mode: node.mode });
    }
  }
  link.send({ type: 'returning', removed } satisfies WorkerMessage);
  await sendFiles(link, vfs, listing, signal);
}
