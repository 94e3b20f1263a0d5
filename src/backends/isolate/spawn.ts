/** Starts and kills jailed processes. It has few imports, so the CLI can start a worker before it loads the rest. */
import { type ChildProcess, spawn } from 'node:child_process';
import { existsSync } from 'node:fs';
import type { Socket } from 'node:net';
import { dirname, isAbsolute, join, normalize } from 'node:path';
import type { Readable } from 'node:stream';
import { SandboxError } from '../../errors.ts';
import { findKoffi } from '../../koffi.ts';
import { PACKAGE_ROOT } from '../../paths.ts';
import { findBubblewrap } from '../bubblewrap.ts';
import { findAddon } from './addon.ts';

/** With `bubblewrap`, the process is under the seccomp filter too. */
export type Jail = 'bubblewrap' | 'seccomp' | 'none';

/** What to run in the jail. It talks to the host on descriptor 3. */
export interface JailedProgram {
  /** A directory in `dist/` that has a `main.js`. */
  dir: 'worker' | 'reader';
  nodeFlags: string[];
  /** The path of a native addon to load before the filter is applied. */
  addon?: string;
  /** Starts a zygote of the program, which takes requests from this socket. */
  zygoteSocket?: number;
}

export interface JailedProcess {
  /** Set if the host spawned the process. */
  child?: ChildProcess;
  /** Set if the process was forked. */
  zygote?: JailedProcess;
  jail: Jail;
  socket: Socket;
  /** The pid of Node itself, which under bubblewrap is a child of `child`. Undefined if it never started. */
  pid: Promise<number | undefined>;
  exited: Promise<void>;
  /** Returns the last 8 kB that the process wrote to stderr. */
  stderr: () => string;
  /** Also keeps the host's event loop alive until the process has exited. */
  kill(): void;
}

interface BuildConfig {
  target_defaults?: { defines?: string[] };
  variables?: { icu_default_data?: string };
}

const NOBODY_ID = '65534';
const SYSTEM_ICU_DIR = '/usr/share/icu';
let libraries: string[] | undefined;

/** Returns the shared libraries that this Node has loaded, which are the ones that a worker needs. */
function findLibraries(): string[] {
  const report = process.report as typeof process.report & { excludeNetwork: boolean };
  const { excludeNetwork } = report;
  // Otherwise the report would do a DNS lookup for the peer of every open socket.
  report.excludeNetwork = true;
  const { sharedObjects } = report.getReport() as { sharedObjects: string[] };
  report.excludeNetwork = excludeNetwork;
  return sharedObjects.filter((path) => isAbsolute(path) && /\.so(\.|$)/.test(path)).map(normalize);
}

/**
 * Returns the files that a distribution's Node reads as it starts, which other builds have compiled in: Debian's and
 * Fedora's load some built-in modules from disk, and Fedora's and Alpine's their ICU data.
 */
function findStartupFiles(): string[] {
  const { target_defaults, variables }: BuildConfig = process.config as object;
  const modules = target_defaults?.defines?.flatMap(
    (define) => /^NODE_SHARED_BUILTIN_\w+=(.+)/.exec(define)?.[1] ?? [],
  );
  const icuData = [variables?.icu_default_data, `${SYSTEM_ICU_DIR}/${process.versions.icu}`];
  return [...(modules ?? []), ...icuData].filter((path): path is string => !!path && existsSync(path));
}

/** Gives the process no network, no capabilities, no view of other processes, and no files but Node and `mounts`. */
function bubblewrapArguments(mounts: Record<string, string | undefined>): string[] {
  libraries ??= findLibraries();
  return [
    ['--unshare-all', '--unshare-user', '--hostname', 'sandbox'],
    ['--uid', NOBODY_ID, '--gid', NOBODY_ID, '--cap-drop', 'ALL'],
    // No --new-session: bubblewrap is already spawned in a session with no terminal, and a new one would reset its
    // priority.
    ['--die-with-parent', '--as-pid-1', '--info-fd', '4'],
    ...[process.execPath, ...libraries, ...findStartupFiles()].map((path) => ['--ro-bind', path, path]),
    ...Object.entries(mounts).map(([inside, outside]) => (outside ? ['--ro-bind', outside, inside] : [])),
    ['--remount-ro', '/'],
    // With no /proc and no ld.so.cache, the dynamic linker has to be told where to look.
    ['--setenv', 'LD_LIBRARY_PATH', [...new Set(libraries.map(dirname))].join(':')],
  ].flat();
}

function readJailedPid(info: Socket): Promise<number | undefined> {
  return new Promise((resolve) => {
    let text = '';
    info
      .on('close', () => resolve(undefined))
      .on('data', (chunk) => {
        text += chunk;
        const [, pid] = /"child-pid": (\d+)\D/.exec(text) ?? [];
        if (pid) resolve(Number(pid));
      });
  });
}

function commandLine({ dir, nodeFlags, addon, zygoteSocket }: JailedProgram, jail: Jail): [string, ...string[]] {
  const koffi = jail === 'none' ? '' : findKoffi();
  const bubblewrap = jail === 'bubblewrap' ? findBubblewrap() : '';
  if (koffi === undefined || bubblewrap === undefined)
    throw new SandboxError('BACKEND_UNAVAILABLE', 'A part of the jail is not installed.', 'Run `sandbox doctor`.');
  const flags = [...nodeFlags, '--disable-sigusr1'];
  const [entry, code] = [join(PACKAGE_ROOT, 'dist/jail'), join(PACKAGE_ROOT, 'dist', dir)];
  const script = zygoteSocket === undefined ? 'main.js' : 'zygote.js';
  if (!bubblewrap) return [process.execPath, ...flags, join(entry, script), code, koffi, addon ?? '', ''];
  const mounts = { '/jail': entry, [`/${dir}`]: code, '/koffi': koffi, '/addon.node': addon };
  const inside = [`/jail/${script}`, `/${dir}`, '/koffi', addon ? '/addon.node' : '', 'namespaces'];
  return [bubblewrap, ...bubblewrapArguments(mounts), process.execPath, ...flags, ...inside];
}

export const workerProgram = (): JailedProgram => ({
  dir: 'worker',
  nodeFlags: ['--no-node-snapshot', '--no-memory-reducer'],
  addon: findAddon(),
});

export function collectStderr(stream: Readable | null): () => string {
  let text = '';
  stream?.on('data', (chunk) => {
    text = `${text}${chunk}`.slice(-8192);
  });
  return () => text;
}

export function spawnJailed(program: JailedProgram, jail: Jail): JailedProcess {
  if (process.platform === 'win32') {
    const message = "A worker's memory cannot be watched on Windows.";
    throw new SandboxError('BACKEND_UNAVAILABLE', message, 'Run the sandbox in WSL.');
  }
  const [command, ...args] = commandLine(program, jail);
  const child = spawn(command, args, {
    env: {},
    cwd: '/',
    // In its own session, the worker does not get a terminal's Ctrl-C before the host has canceled the call.
    detached: true,
    stdio: [
      jail === 'none' ? 'pipe' : 'ignore',
      'ignore',
      'pipe',
      program.zygoteSocket ?? 'pipe',
      jail === 'bubblewrap' ? 'pipe' : 'ignore',
    ],
  });

  let spawnError = '';
  const exited = new Promise<void>((resolve) =>
    child.on('error', (error) => (spawnError = String(error))).on('close', () => resolve()),
  );
  if (!child.stdio)
    throw new SandboxError(
      'OVERLOADED',
      'The host has no file descriptors left for a worker.',
      'Call again later, or raise `ulimit -n`.',
    );
  const readStderr = collectStderr(child.stderr);

  // An idle worker must not keep the host alive. Pipe errors are ignored, because the worker's exit reports them.
  const pipes = child.stdio as (Socket | null)[];
  child.unref();
  for (const pipe of pipes) pipe?.on('error', () => {}).unref();
  const pid = jail === 'bubblewrap' ? readJailedPid(pipes[4] as Socket) : Promise.resolve(child.pid);
  const [socket, stderr] = [pipes[3] as Socket, () => spawnError + readStderr()];
  return { child, jail, socket, pid, exited, stderr, kill: () => killSpawned(child, pid) };
}

/** Keeps the host's event loop alive until the process has exited. */
export function keepHostAlive({ child }: Pick<JailedProcess, 'child'>): void {
  child?.ref();
  for (const pipe of child?.stdio ?? []) (pipe as Socket | null)?.ref();
}

function killSpawned(child: ChildProcess, pid: JailedProcess['pid']): void {
  keepHostAlive({ child });
  child.stdio[3]?.destroy();
  // Kills the inner process first, so that bubblewrap reaps it. Under an init that does not reap, it would be a zombie.
  pid
    .then((pid) => pid && child.exitCode === null && child.signalCode === null && process.kill(pid, 'SIGKILL'))
    .catch(() => {});
  setTimeout(() => child.kill('SIGKILL'), 1000).unref();
}
