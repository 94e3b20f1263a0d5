/** A file as a review holds it. */
import type { SnapshotFile } from '../../skill/snapshot.ts';

export interface ReviewedFile extends SnapshotFile {
  /** Why this file, folder or archive was not read in full. */
  unread?: string;
  /** For a file such as `.env`: its real content, which no report may show. `bytes` then has the values removed. */
  privateBytes?: Buffer;
}

export const unreadFile = (unread: string): ReviewedFile => ({ bytes: Buffer.alloc(0), executable: false, unread });
