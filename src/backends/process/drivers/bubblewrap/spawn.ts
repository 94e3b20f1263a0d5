/** Writes the files of one native sandbox, and starts bubblewrap with the agent in it. */
import { type ChildProcess, spawn } from 'node:child_process';
import { existsSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { Writable } from 'node:stream';
import { SandboxError, tryOrUndefined } from '../../../../errors.ts';
import { isAtOrBelow, isWithin, PACKAGE_ROOT } from '../../../../paths.ts';
import { SKILL_DIR } from '../../../../sandbox-paths.ts';
import { KB } from '../../../../units.ts';
import type { Architecture } from '../../../seccomp.ts';
import type { SandboxConfig } from '../../driver.ts';
import { CALL_DIR, PACKAGES_DIR, RUNTIME_DIR } from '../../layout.ts';
import * as bubblewrap from './arguments.ts';
import type { CallFiles } from './call-files.ts';
import { dropRoot } from './drop-root.ts';
import type { HostPrograms } from './host-programs.ts';
import { type HostView, listWorkspaceRoots } from './host-view.ts';
import { OVERLAY_FD, type Overlay } from './overlay.ts';
import type { Mount } from './policy-mounts.ts';
import { buildNativeFilter } from './seccomp-filter.ts';
import { SYSTEM_PATH } from './system-paths.ts';

export interface NativeHost {
  /** The path of `bwrap`. */
  bubblewrap: string;
  programs: HostPrograms;
  /** The path of Node's start-up snapshot. */
  snapshot?: string;
}

export const RUNTIME_SOURCE = join(PACKAGE_ROOT, 'dist/container/runtime');
const MAX_COPIED_BYTES = 256 * KB;
const RELOCATED_DIR = `${CALL_DIR}/node`;

/**
 * The agent fills a copy of the workspace, so a Node that is installed in the project must be mounted elsewhere. If its
 * prefix is the project itself, `lib` has the project's own files, hidden ones too.
 */
export function relocateNode(node: string, mounts: string[], roots: string[]): Mount[] {
  const lib = join(node, '../../lib');
  const sources = mounts.includes(lib) && !roots.includes(dirname(lib)) ? [node, lib] : [node];
  return sources.map((source) => ({ source, target: RELOCATED_DIR + source }));
}

/** Such a file is copied instead of mounted, because bubblewrap reads the whole table of mounts again for each mount. */
function readSmallPublicFile(path: string): Buffer | undefined {
  const stats = statSync(path);
  const isPlain = stats.isFile() && (stats.mode & 0o777) === 0o644 && stats.size <= MAX_COPIED_BYTES;
  return isPlain ? tryOrUndefined(() => readFileSync(path)) : undefined;
}

export function planSandbox(
  { programs, snapshot }: NativeHost,
  view: HostView,
  config: SandboxConfig,
  files: CallFiles,
  overlay: Overlay | undefined,
): bubblewrap.SandboxPlan {
  const { settings, packagesDir, skillDir, isTraced = false, workspace = [] } = config;
  const roots = listWorkspaceRoots(config);
  const node = String(programs.links.get('node'));
  const nodeMounts = workspace.some(({ path }) => isWithin(path, node))
    ? relocateNode(node, programs.mounts, roots)
    : [];
  const links = nodeMounts.length > 0 ? new Map(programs.links).set('node', RELOCATED_DIR + node) : programs.links;
  files.linkPrograms({ ...programs, links }, view.programDirs);
  for (const mount of nodeMounts) files.makeMountPoint(mount);
  const user = overlay?.user ?? bubblewrap.DEFAULT_USER;
  for (const [name, text] of Object.entries(bubblewrap.createEtcFiles(user))) files.write(`/etc/${name}`, text);
  const hostMounts: Mount[] = [];
  for (const mount of view.mounts) {
    const isInEtc = isAtOrBelow('/etc', mount.target);
    const copy = isInEtc ? readSmallPublicFile(mount.source) : undefined;
    if (copy) files.write(mount.target, copy);
    else hostMounts.push(mount);
    // The made-up /etc is read-only, so it needs a mount point for each of the host's files that goes in it.
    if (isInEtc && !copy) files.makeMountPoint(mount);
  }
  for (const root of roots) if (isWithin('/etc', root)) files.makeDir(root);
  files.makeDir(PACKAGES_DIR);
  if (snapshot) files.write(bubblewrap.SNAPSHOT_PATH, '');
  const ownMounts = [
    ...['/etc', CALL_DIR].map((target) => ({ source: files.makeDir(target), target })),
    { source: skillDir ?? files.makeDir(SKILL_DIR), target: SKILL_DIR },
    { source: RUNTIME_SOURCE, target: RUNTIME_DIR },
    ...(snapshot ? [{ source: snapshot, target: bubblewrap.SNAPSHOT_PATH }] : []),
    ...nodeMounts,
    ...(packagesDir ? [{ source: packagesDir, target: PACKAGES_DIR }] : []),
    ...(overlay?.readOnlyMounts ?? []),
  ];
  return {
    ...view,
    limits: settings.limits,
    mounts: [...ownMounts, ...hostMounts],
    // The list of keys has the descriptions of the user's own.
    hiddenFiles: [...['/proc/keys'].filter(existsSync), ...view.hiddenFiles],
    workspace,
    overlays: overlay?.writableMounts ?? [],
    user,
    isTraced,
  };
}

export function spawnSandbox(
  host: NativeHost,
  plan: bubblewrap.SandboxPlan,
  files: CallFiles,
  overlay: Overlay | undefined,
): ChildProcess {
  const { command, mounts, overlays } =
    process.getuid?.() === 0 ? dropRoot(host.bubblewrap, plan, files) : { command: [host.bubblewrap], ...plan };
  const [program = '', ...args] = overlay?.wrap(host, command) ?? command;
  // The skill can read the init process's command line, so the host's paths are not passed there.
  const optionsFromPipe = ['--args', String(bubblewrap.OPTIONS_FD)];
  const child = spawn(
    program,
    [...args, ...optionsFromPipe, ...bubblewrap.toAgentCommand(plan.limits, Boolean(host.snapshot))],
    {
      env: { PATH: SYSTEM_PATH.join(':') },
      cwd: '/',
      // In its own session, the sandbox does not get a terminal's Ctrl-C before the host has canceled the call.
      detached: true,
      stdio: Array((overlay ? OVERLAY_FD : bubblewrap.INFO_FD) + 1).fill('pipe'),
    },
  );
  if (!child.stdio) {
    child.on('error', () => {});
    const message = 'The host has no file descriptors left for a sandbox.';
    throw new SandboxError('OVERLOADED', message, 'Call again later, or raise `ulimit -n`.');
  }
  // Errors on the pipes are ignored, because the process's exit reports them.
  for (const pipe of child.stdio) pipe?.on('error', () => {});
  // If the machine runs out of memory, the kernel kills the sandbox first. bubblewrap has not forked yet, but may have exited.
  tryOrUndefined(() => writeFileSync(`/proc/${child.pid}/oom_score_adj`, '1000'));
  const send = (fd: number, content: string | Buffer) => (child.stdio[fd] as Writable).end(content);
  send(bubblewrap.OPTIONS_FD, `${bubblewrap.toBubblewrapOptions({ ...plan, mounts, overlays }).join('\0')}\0`);
  send(bubblewrap.SECCOMP_FD, buildNativeFilter(process.arch as Architecture));
  return child;
}
