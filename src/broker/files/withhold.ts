/** Takes out of a finished run's files those that must not, or cannot, leave the sandbox. */
import { posix } from 'node:path';
import { SandboxError } from '../../errors.ts';
import { HARD_LIMITS } from '../../hard-limits.ts';
import { formatPathList } from '../../paths.ts';
import type { Redactor } from '../../redaction.ts';
import type { EventLog } from '../event-log.ts';
import type { FsNode } from './nodes.ts';
import { openContent, walk } from './scan.ts';
import { HOME_DIR, isPathTooLong, type VirtualFs, WORK_DIR } from './virtual-fs.ts';

/** An unchanged input is the caller's own, whatever it holds. */
async function containsSecret(vfs: VirtualFs, path: string, node: FsNode, secrets: Redactor): Promise<boolean> {
  const original = vfs.originals.get(path)?.entry;
  if (!original && secrets.matches(path)) return true;
  if (node.kind === 'link') return secrets.matches(node.target);
  if (node.kind !== 'file') return false;
  // A file that was moved here, as from a kept HOME, has a known hash too.
  const isUnchanged = original?.kind === 'file' && original.sha256 === node.sha256;
  return !isUnchanged && secrets.matchesStream(openContent(vfs, node));
}

/** Returns the error that the call must end in, if a file was taken out: a call that lost a file is no success. */
export async function withholdUnsafeFiles(
  vfs: VirtualFs,
  secrets: Redactor,
  eventLog: EventLog,
): Promise<SandboxError | undefined> {
  const leaks: string[] = [];
  for (const root of vfs.persistentRoots.has(HOME_DIR) ? ([WORK_DIR, HOME_DIR] as const) : ([WORK_DIR] as const)) {
    const dir = vfs.getDir(root);
    for (const { path, node, parent } of dir ? walk(dir) : []) {
      const absolute = `${root}/${path}`;
      // Renaming one deep folder into another can make a path longer than any that could be written.
      if (isPathTooLong(absolute)) vfs.invalidPaths.push(path);
      // A kept HOME is where programs cache their credentials, and only the same skill and caller read it.
      else if (root === WORK_DIR && secrets.size > 0 && (await containsSecret(vfs, absolute, node, secrets)))
        leaks.push(path);
      else continue;
      parent.children.delete(posix.basename(path));
      vfs.withheld.add(absolute);
    }
  }
  for (const target of leaks)
    eventLog.deny({ kind: 'secret', target, reason: 'a file that holds a secret is not saved' });
  if (leaks.length > 0) {
    return new SandboxError(
      'PERMISSION_DENIED',
      `The skill wrote the value of a secret into ${formatPathList(eventLog.redact(leaks))}, which will not be saved.`,
      'A value that belongs in a file is not a secret: pass it as a variable, with --env or "env" in the policy.',
    );
  }
  if (vfs.invalidPaths.length === 0) return undefined;
  return new SandboxError(
    'INVALID_OUTPUT',
    `The skill wrote ${formatPathList(eventLog.redact(vfs.invalidPaths).map((path) => path.slice(0, 200)))}, which cannot be saved.`,
    `A file's path must be UTF-8 text of at most ${HARD_LIMITS.pathBytes} bytes.`,
  );
}
