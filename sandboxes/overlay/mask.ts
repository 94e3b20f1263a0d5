/** Builds the overlay's mask: the layer above the project whose entries hide the project's, or take their place. */
import { isUtf8 } from 'node:buffer';
import * as fs from 'node:fs';
import { basename, dirname } from 'node:path';
import { AT_FDCWD, type Kernel } from '../../src/backends/kernel.ts';
import type { Mask } from '../../src/backends/process/overlay-layout.ts';

/** Only root can copy the owner. For any other user, all that the overlay can change is that user's own. */
export function copyAttributes(from: string, to: string, copiesOwner: boolean): void {
  const stats = fs.lstatSync(from, { throwIfNoEntry: false });
  if (!stats) return;
  if (copiesOwner) fs.chownSync(to, stats.uid, stats.gid);
  fs.chmodSync(to, stats.mode & 0o7777);
  fs.utimesSync(to, stats.atimeMs / 1000, stats.mtimeMs / 1000);
}

export function buildMask(
  kernel: Kernel,
  { hidden, dirsWithInvalidNames, substitutes }: Mask,
  { project, dir, copiesOwner }: { project: string; dir: string; copiesOwner: boolean },
): void {
  const visible = new Set<string>();
  const makeDir = (path: string) => {
    if (path === '.' || visible.has(path)) return;
    makeDir(dirname(path));
    fs.mkdirSync(`${dir}/${path}`);
    visible.add(path);
  };
  const hide = (parent: string, name: Buffer) => {
    makeDir(parent);
    const path = Buffer.concat([Buffer.from(`${dir}/${parent}/`), name, Buffer.of(0)]);
    // A character device with the number 0 is a whiteout, which needs no privilege.
    kernel.callOrThrow('mknodat', AT_FDCWD, path, fs.constants.S_IFCHR, 0);
  };
  for (const path of hidden) hide(dirname(path), Buffer.from(basename(path)));
  for (const parent of dirsWithInvalidNames)
    for (const name of fs.readdirSync(`${project}/${parent}`, 'buffer')) if (!isUtf8(name)) hide(parent, name);
  for (const { path, base64 } of substitutes) {
    makeDir(dirname(path));
    fs.writeFileSync(`${dir}/${path}`, base64, { encoding: 'base64', flag: 'wx' });
    visible.add(path);
  }
  // An overlay shows the attributes of the topmost entry, also for a folder.
  for (const path of visible) copyAttributes(`${project}/${path}`, `${dir}/${path}`, copiesOwner);
}
