/** Finds the reasons, known before any mount, why an overlay would show a workspace wrongly. It then gets a copy. */
import { accessSync, constants, lstatSync, readFileSync, type Stats, statfsSync } from 'node:fs';
import { basename, dirname } from 'node:path';
import type { Workspace, WorkspaceScan } from '../../../../broker/workspace/workspace.ts';
import { tryOrUndefined } from '../../../../errors.ts';
import { type Entry, walk } from '../../workspace-copy/walk.ts';
import { mountPointOf, readMountInfo } from './mount-table.ts';

/**
 * By the numbers of statfs(2). A whiteout hides one spelling of a name, and other file systems may accept more: they may
 * ignore letter case or Unicode form, or be remote. The kernel itself keeps an overlay out of a `casefold` folder.
 */
const SUITABLE_FILE_SYSTEMS = {
  ext4: 0xef53,
  xfs: 0x58465342,
  btrfs: 0x9123683e,
  f2fs: 0xf2f52010,
  bcachefs: 0xca451a4e,
  tmpfs: 0x01021994,
  overlayfs: 0x794c7630,
};
/** Up to this size, reading every owner is quick, and so is a copy. */
const MAX_ENTRIES_FOR_OWNER_CHECK = 5000;

export interface MachineFacts {
  /** The text of `/proc/self/mountinfo`. */
  mountInfo: string;
  /** Yama's `ptrace_scope`. */
  ptraceScope: number;
  fileSystemOf(path: string): number;
}

export const readMachineFacts = (): MachineFacts => ({
  mountInfo: readMountInfo(),
  ptraceScope: Number(tryOrUndefined(() => readFileSync('/proc/sys/kernel/yama/ptrace_scope', 'utf8')) ?? 0),
  fileSystemOf: (path) => statfsSync(path).type,
});

/** Like the function below, returns a phrase that completes "There is no overlay, because…". */
export function findMachineObstacle(roots: string[], machine: MachineFacts): string | undefined {
  if (!roots.every((root) => Object.values(SUITABLE_FILE_SYSTEMS).includes(machine.fileSystemOf(root))))
    return 'its file system may ignore letter case, or be remote';
  const mountPoints = machine.mountInfo.split('\n').map(mountPointOf);
  const inside = mountPoints.find((path) => roots.some((root) => path.startsWith(`${root}/`)));
  if (inside) return `another file system is mounted at ${JSON.stringify(inside)}`;
  // The agent reads the paths of a rename from the memory of the skill's process.
  if (machine.ptraceScope > 1)
    return 'a folder could not be renamed in an overlay while kernel.yama.ptrace_scope is above 1';
  return undefined;
}

const lstat = (path: string) => tryOrUndefined(() => lstatSync(path));

/** XFS can be formatted to ignore case. A hidden file would then answer to another spelling. */
function ignoresCase(hidden: string[]): boolean {
  const path = hidden.find((each) => /[a-z]/.test(basename(each)));
  if (!path) return false;
  const [stats, twin] = [lstat(path), lstat(`${dirname(path)}/${basename(path).toUpperCase()}`)];
  return twin !== undefined && twin.ino === stats?.ino;
}

/**
 * A user namespace maps only the user's own id and group, and the kernel cannot copy up an entry that has others. Root's
 * sandbox has the rights of the project's owner, and so cannot write to another's entry.
 */
function isWritableOnlyOutside(path: string, root: Stats): boolean {
  const stats = lstat(path);
  if (!stats) return false;
  if (process.getuid?.() === 0) return stats.uid !== root.uid;
  if (stats.uid === process.getuid?.()) return stats.gid !== process.getgid?.();
  return !stats.isSymbolicLink() && (tryOrUndefined(() => accessSync(path, constants.W_OK) ?? true) ?? false);
}

export function findContentObstacle(workspace: Workspace, { hidden, entryCount }: WorkspaceScan): string | undefined {
  if (ignoresCase(hidden)) return 'its file system ignores letter case';
  for (const root of workspace.roots) {
    const stats = lstatSync(root);
    if (![0, stats.uid].includes(process.getuid?.() ?? 0)) return 'the project belongs to another user';
    const top: Entry[] = [{ path: root, kind: 'directory' }];
    const entries = entryCount > MAX_ENTRIES_FOR_OWNER_CHECK ? top.values() : walk(workspace, top);
    const foreign = entries.find(({ path }) => isWritableOnlyOutside(path, stats))?.path;
    if (foreign) return `${JSON.stringify(foreign)} has another owner or group, and could not be changed in one`;
  }
  return undefined;
}
