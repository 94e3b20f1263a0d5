/** Withholds a finished run's files that contain a secret or have an invalid path, so that they are not saved. */

import { posix } from 'node:path';
import { timeSliced } from '../../concurrency.ts';
import { SandboxError } from '../../errors.ts';
import { HARD_LIMITS } from '../../hard-limits.ts';
import { HintedError, howToSet } from '../../hints.ts';
import { formatPathList } from '../../paths.ts';
import type { Redactor } from '../../redaction.ts';
import { HOME_DIR } from '../../sandbox-paths.ts';
import type { EventLog } from '../event-log.ts';
import type { FsNode } from './nodes.ts';
import { openContent, walk } from './scan.ts';
import { isPathTooLong, type VirtualFs } from './virtual-fs.ts';

const VARIABLE_SETTING = { flag: '--env NAME=VALUE', option: 'env', policy: 'env: {NAME: VALUE}' };

/** An unchanged input file is never withheld, whatever it contains, because it is the caller's own. */
async function containsSecret(vfs: VirtualFs, path: string, node: FsNode, secrets: Redactor): Promise<boolean> {
  const original = vfs.originals.get(path)?.entry;
  if (!original && secrets.matches(path)) return true;
  if (node.kind === 'link') return !node.source && secrets.matches(node.target);
  if (node.kind !== 'file') return false;
  // Compare with the original at this path: a file that was moved here, such as from a persistent HOME, also has a
  // hash.
  const isUnchanged = original?.kind === 'file' && original.sha256 === node.sha256;
  return !isUnchanged && secrets.matchesStream(openContent(vfs, node));
}

/** Returns an error if any file was withheld, because a call that lost a file must not count as a success. */
export async function withholdUnsafeFiles(
  vfs: VirtualFs,
  secrets: Redactor,
  eventLog: EventLog,
): Promise<SandboxError | undefined> {
  const leaks: string[] = [];
  for (const root of vfs.savedRoots) {
    const dir = vfs.getDir(root);
    if (!dir) continue;
    for await (const { path, node, parent } of timeSliced(walk(dir))) {
      const absolute = `${root}/${path}`;
      // Renaming one deep directory into another can create a path that is over the length limit.
      if (isPathTooLong(absolute)) vfs.invalidPaths.push(path);
      // HOME may contain secrets: programs cache credentials there, and only the same skill and caller can read it.
      else if (root !== HOME_DIR && secrets.size > 0 && (await containsSecret(vfs, absolute, node, secrets)))
        leaks.push(path);
      else continue;
      parent.children.delete(posix.basename(path));
      vfs.withheld.add(absolute);
    }
  }
  for (const target of leaks)
    eventLog.deny({ kind: 'secret', target, reason: 'a file that holds a secret is not saved' });
  if (leaks.length > 0) {
    return new HintedError(
      'PERMISSION_DENIED',
      `The skill wrote the value of a secret into ${formatPathList(eventLog.redact(leaks))}, which will not be saved.`,
      (entryPoint) =>
        `A value that belongs in a file is not a secret. To make it a variable, ${howToSet(entryPoint, VARIABLE_SETTING)}`,
    );
  }
  if (vfs.invalidPaths.length === 0) return undefined;
  return new SandboxError(
    'INVALID_OUTPUT',
    `The skill wrote ${formatPathList(eventLog.redact(vfs.invalidPaths).map((path) => path.slice(0, 200)))}, which cannot be saved.`,
    `A file's path must be UTF-8 text of at most ${HARD_LIMITS.pathBytes} bytes.`,
  );
}
