/** Sends back what a run has changed, in its working directory and in a HOME that is kept. */
import type { Broker } from '../../broker/broker.ts';
import { type Stock, takeStock } from '../../broker/files/stock.ts';
import { HOME, WORKDIR } from '../../broker/files/tree.ts';
import type { Journal } from '../../broker/journal.ts';
import { type Parcel, sendFiles } from '../files.ts';
import type { Link } from '../link.ts';
import type { FromWorker } from '../messages.ts';

/** By path, the files as they were before the run. */
export type Originals = Map<string, { sha256: string | undefined; mode: number }>;

/** A path with a secret in it gets a number where, redacted, it would be that of something else. */
function namer({ redact }: Journal, { files, emptyFolders }: Stock): (path: string) => string {
  const taken = new Set([...files.keys(), ...emptyFolders]);
  return (path) => {
    const redacted = redact(path);
    if (redacted === path) return path;
    const name = taken.has(redacted) ? `${redacted}~${taken.size}` : redacted;
    taken.add(name);
    return name;
  };
}

export async function returnFiles(
  link: Link,
  broker: Broker,
  originals: Originals,
  signal: AbortSignal,
): Promise<void> {
  const { files: tree, journal } = broker;
  const parcel: Parcel = { folders: [], files: [] };
  const removed = new Set(originals.keys());
  for (const root of tree.kept.has(HOME) ? ([WORKDIR, HOME] as const) : ([WORKDIR] as const)) {
    const above = root === HOME ? `${HOME}/` : '';
    const stock = await takeStock(tree, root, journal);
    const nameOf = namer(journal, stock);
    for (const path of stock.emptyFolders) parcel.folders.push(above + nameOf(path));
    for (const { path, sha256, executable, open } of stock.files.values()) {
      const original = originals.get(above + path);
      removed.delete(above + path);
      if (original?.sha256 === sha256 && executable === ((original.mode & 0o100) !== 0)) continue;
      const name = above + (original ? path : nameOf(path));
      parcel.files.push({ path: name, mode: executable ? 0o755 : 0o644, open });
    }
  }
  link.send({ type: 'returning', removed: [...removed] } satisfies FromWorker);
  await sendFiles(link, parcel, signal);
}
