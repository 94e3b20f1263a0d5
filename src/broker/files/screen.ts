/** Takes out of a finished run's files those that must not, or cannot, leave the sandbox. */
import { posix } from 'node:path';
import { CEILINGS } from '../../ceilings.ts';
import { SandboxError } from '../../errors.ts';
import { listPaths } from '../../paths.ts';
import type { Journal } from '../journal.ts';
import type { Replacer } from '../replacer.ts';
import type { TreeNode } from './nodes.ts';
import { contentOf, walk } from './scan.ts';
import { type FileTree, HOME, isTooLong, WORKDIR } from './tree.ts';

/** An unchanged input is the caller's own, whatever it holds. */
async function holdsSecret(tree: FileTree, path: string, node: TreeNode, secrets: Replacer): Promise<boolean> {
  const original = tree.originals.get(path)?.entry;
  if (!original && secrets.isInText(path)) return true;
  if (node.kind === 'link') return secrets.isInText(node.target);
  if (node.kind !== 'file') return false;
  // A file that was moved here, as from a kept HOME, has a known hash too.
  const isUnchanged = original?.kind === 'file' && original.sha256 === node.sha256;
  return !isUnchanged && secrets.isInStream(contentOf(tree, node));
}

/** Returns the error that the call must end in, if a file was taken out: a call that lost a file is no success. */
export async function screenFiles(
  tree: FileTree,
  secrets: Replacer | undefined,
  journal: Journal,
): Promise<SandboxError | undefined> {
  const leaks: string[] = [];
  for (const root of tree.kept.has(HOME) ? ([WORKDIR, HOME] as const) : ([WORKDIR] as const)) {
    const folder = tree.folder(root);
    for (const { path, node, parent } of folder ? walk(folder) : []) {
      const absolute = `${root}/${path}`;
      // Renaming one deep folder into another can make a path longer than any that could be written.
      if (isTooLong(absolute)) tree.unusableNames.push(path);
      // A kept HOME is where programs cache their credentials, and only the same skill and caller read it.
      else if (root === WORKDIR && secrets && (await holdsSecret(tree, absolute, node, secrets))) leaks.push(path);
      else continue;
      parent.children.delete(posix.basename(path));
      tree.withheld.add(absolute);
    }
  }
  for (const target of leaks)
    journal.deny({ kind: 'secret', target, reason: 'a file that holds a secret is not saved' });
  if (leaks.length > 0) {
    return new SandboxError(
      'PERMISSION_DENIED',
      `The skill wrote the value of a secret into ${listPaths(journal.redact(leaks))}, which will not be saved.`,
      'A value that belongs in a file is not a secret: pass it as a variable, with --env or "env" in the policy.',
    );
  }
  if (tree.unusableNames.length === 0) return undefined;
  return new SandboxError(
    'INVALID_OUTPUT',
    `The skill wrote ${listPaths(journal.redact(tree.unusableNames).map((path) => path.slice(0, 200)))}, which cannot be saved.`,
    `A file's path must be UTF-8 text of at most ${CEILINGS.pathBytes} bytes.`,
  );
}
