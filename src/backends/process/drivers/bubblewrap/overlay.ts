/**
 * The host's part in showing a workspace through an overlay. bubblewrap starts inside one more mount namespace, in which
 * `sandboxes/overlay` has mounted the overlays first. No mount ever exists in the host's own namespace.
 */
import type { ChildProcess } from 'node:child_process';
import { lstatSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { createInterface } from 'node:readline';
import type { Duplex } from 'node:stream';
import type { Workspace, WorkspaceScan } from '../../../../broker/workspace/workspace.ts';
import { tryOrUndefined } from '../../../../errors.ts';
import { parseJson } from '../../../../json.ts';
import { findKoffi } from '../../../../koffi.ts';
import { PACKAGE_ROOT } from '../../../../paths.ts';
import type { SandboxSettings } from '../../driver.ts';
import type { WritableMount } from '../../layout.ts';
import * as layout from '../../overlay-layout.ts';
import type { SandboxUser } from './arguments.ts';
import type { CallFiles } from './call-files.ts';
import { UNASSIGNED_ID } from './drop-root.ts';
import { findContentObstacle, findMachineObstacle, readMachineFacts } from './overlay-support.ts';
import type { Mount } from './policy-mounts.ts';

/** The descriptor on which the mounting program reads the masks and writes its report. */
export const OVERLAY_FD = 6;
/** The outer bubblewrap forks before the host can set the score that makes the kernel kill the sandbox first. */
const SCRIPT = `echo 1000 2>&- >/proc/self/oom_score_adj
OPENSSL_CONF=/dev/null "$0" \${1:+--snapshot-blob "$1"} "$2" "$3" <&${OVERLAY_FD} >&${OVERLAY_FD} && shift 3 && exec "$@" ${OVERLAY_FD}>&-`;
/** An AppArmor profile that lets bubblewrap make a user namespace does not cover `unshare`. */
const AS_ROOT_OF_NAMESPACE = '--unshare-user --uid 0 --gid 0 --cap-add ALL --die-with-parent --dev-bind / /'.split(' ');
const REPORT_TIMEOUT_MS = 60_000;
/** A tmpfs counts the overlay's extended attributes as a fraction of an entry, which is at most this. */
const ATTRIBUTES_PER_ENTRY = 0.25;
/** The overlay's own folders and work files. */
const OWN_ENTRIES = 8;

/** Its message completes "There is no overlay, because…". */
export class OverlayRefusal extends Error {}

function refuseIf(obstacle: string | undefined): void {
  if (obstacle !== undefined) throw new OverlayRefusal(obstacle);
}

function toMask(root: string, { hidden, anticipated, substitutes, invalidNames }: WorkspaceScan): layout.Mask {
  const isInRoot = (path: string) => path.startsWith(`${root}/`);
  const toRelative = (path: string) => path.slice(root.length + 1);
  return {
    hidden: [...hidden, ...anticipated].filter(isInRoot).map(toRelative),
    dirsWithInvalidNames: [...new Set(invalidNames.filter(isInRoot).map((path) => dirname(toRelative(path))))],
    substitutes: [...substitutes]
      .filter(([path]) => isInRoot(path))
      .map(([path, bytes]) => ({ path: toRelative(path), base64: bytes.toString('base64') })),
  };
}

export class Overlay {
  /** The overlays, each at its root's path. */
  readonly writableMounts: Mount[];
  /** What the agent needs. */
  readonly readOnlyMounts: Mount[];
  /** The project's owner, because git hashes a file again if its index has another. To programs, 0 would mean root. */
  readonly user: SandboxUser | undefined;
  readonly #workspace: Workspace;
  readonly #maxFiles: number;
  readonly #plan: layout.OverlayPlan;

  /** Like `mount`, throws an `OverlayRefusal` if the workspace must be copied instead. */
  constructor(workspace: Workspace, { limits, native }: SandboxSettings, files: CallFiles) {
    if (native?.overlay === false) throw new OverlayRefusal('the policy turns it off');
    const { roots } = workspace;
    const koffi = findKoffi();
    if (!koffi) throw new OverlayRefusal(`the package @koromix/koffi-linux-${process.arch} is not installed`);
    refuseIf(findMachineObstacle(roots, readMachineFacts()));
    const dirs = roots.map((root, index) => ({ root, ...layout.nameOverlayDirs(index) }));
    this.writableMounts = dirs.map(({ root, merged }) => ({
      source: files.makeDir(`/overlay/${merged}`),
      target: root,
    }));
    this.readOnlyMounts = [
      { source: koffi, target: layout.KOFFI_DIR },
      ...dirs.map(({ tmpfs }) => ({
        source: files.makeDir(`/overlay/${tmpfs}`),
        target: `${layout.OVERLAY_DIR}/${tmpfs}`,
      })),
    ];
    const { uid, gid } = lstatSync(workspace.dir);
    this.user = uid === 0 ? undefined : { uid, gid };
    this.#workspace = workspace;
    this.#maxFiles = limits.files;
    this.#plan = {
      koffi,
      dir: files.makeDir('/overlay'),
      roots: roots.map((path) => ({ path, identity: layout.toIdentity(lstatSync(path)) })),
      // To a tmpfs, 0 means no limit.
      maxBytes: Math.max(limits.disk, 1),
      sandboxId: process.getuid?.() === 0 ? Number(UNASSIGNED_ID) : undefined,
    };
  }

  /** Returns a command that mounts the overlays in a new namespace, and then becomes `command`. */
  wrap({ bubblewrap, snapshot = '' }: { bubblewrap: string; snapshot?: string }, command: string[]): string[] {
    const namespace =
      this.#plan.sandboxId === undefined ? [bubblewrap, ...AS_ROOT_OF_NAMESPACE] : ['unshare', '--mount'];
    const mounter = [
      process.execPath,
      snapshot,
      join(PACKAGE_ROOT, 'dist/mount-overlay.cjs'),
      JSON.stringify(this.#plan),
    ];
    return [...namespace, '/bin/sh', '-c', SCRIPT, ...mounter, ...command];
  }

  /** Finds what to hide while `child`, which runs that command, is starting. Resolves once the overlays are mounted. */
  async mount(child: ChildProcess, signal: AbortSignal): Promise<WritableMount[]> {
    const pipe = child.stdio.at(OVERLAY_FD) as Duplex;
    const { promise: report, resolve } = Promise.withResolvers<layout.MountReport>();
    createInterface(pipe)
      .on('error', () => {})
      .on('line', (line) => resolve(tryOrUndefined(() => parseJson(line)) ?? { refusal: line }));
    pipe.on('close', () => resolve({ refusal: 'this system does not allow a namespace in which to mount one' }));
    // Most refusals come before the masks are read, and a copy may not need every folder listed.
    const refused = new AbortController();
    report.then(({ refusal }) => refusal && refused.abort(new OverlayRefusal(refusal)));
    const scan = await this.#workspace.scan(AbortSignal.any([signal, refused.signal]));
    refuseIf(findContentObstacle(this.#workspace, scan));
    pipe.end(JSON.stringify(this.#workspace.roots.map((root) => toMask(root, scan))));
    using _timeout = setTimeout(resolve, REPORT_TIMEOUT_MS, { refusal: 'mounting one took over a minute' });
    refuseIf((await report).refusal);
    // Each of the project's entries may get a whiteout, which the host cannot tell from a file.
    const whiteouts = scan.entryCount;
    const entries = whiteouts + Math.ceil((whiteouts + this.#maxFiles) * ATTRIBUTES_PER_ENTRY) + OWN_ENTRIES;
    return this.#workspace.roots.map((path) => ({ path, bytes: 0, entries }));
  }
}
