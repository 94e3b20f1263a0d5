/**
 * Starts bubblewrap as another user when the host is root. Root is exempt from the kernel's limit on processes, and
 * could read root's private files in whatever is mounted.
 */
import { basename } from 'node:path';
import type { CallFiles } from './call-files.ts';
import type { Mount } from './policy-mounts.ts';

type Mounts = Record<'mounts' | 'overlays', Mount[]>;

/** By convention, no account has this id. `nobody` is shared with services, which could then read a call's files. */
export const UNASSIGNED_ID = '65533';
/** Replaces the host's directory, in bubblewrap's own mount namespace only. */
const STAGING_DIR = '/tmp';
const SCRIPT = `mount --no-mtab --all --fstab "$0" &&
exec setpriv --reuid ${UNASSIGNED_ID} --regid ${UNASSIGNED_ID} --clear-groups --inh-caps -all "$@"`;

const escapeForFstab = (path: string) =>
  path.replace(/[\s\\#]/g, (char) => (char > '\x7f' ? char : `\\${char.charCodeAt(0).toString(8).padStart(3, '0')}`));

/**
 * That user cannot enter root's home or the state directory. So root first binds every source under `STAGING_DIR`.
 * Returns the command that replaces `bubblewrap`, and the mounts with their new sources.
 */
export function dropRoot(
  bubblewrap: string,
  { mounts, overlays }: Mounts,
  files: CallFiles,
): Mounts & { command: string[] } {
  const binds: [source: string, mountPoint: string][] = [];
  const stage = (source: string) => {
    // Every user can reach the system's directories.
    if (/^\/(usr\/(local\/)?|etc\/)?[^/]+$/.test(source)) return source;
    const path = `/staging/${binds.length}`;
    binds.push([source, files.makeMountPoint({ source, target: path })]);
    return `${STAGING_DIR}/${basename(path)}`;
  };
  const program = bubblewrap.startsWith('/usr/bin/') ? bubblewrap : stage(bubblewrap);
  const stageAll = (all: Mount[]) => all.map(({ source, target }) => ({ source: stage(source), target }));
  const staged = { mounts: stageAll(mounts), overlays: stageAll(overlays) };
  binds.push([files.makeDir('/staging'), STAGING_DIR]);
  const fstab = files.write(
    '/fstab',
    binds.map((bind) => `${bind.map(escapeForFstab).join(' ')} none rbind\n`).join(''),
  );
  return { command: ['unshare', '--mount', '/bin/sh', '-c', SCRIPT, fstab, program], ...staged };
}
