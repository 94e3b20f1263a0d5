/** Starts a worker process, in a bubblewrap jail or not. It imports little, so that a one-off call can do this first. */
import { type ChildProcess, spawn } from 'node:child_process';
import { existsSync } from 'node:fs';
import { createRequire } from 'node:module';
import type { Socket } from 'node:net';
import { delimiter, dirname, isAbsolute, join, normalize } from 'node:path';
import { SandboxError } from '../../errors.ts';
import { PACKAGE_ROOT } from '../../paths.ts';

export interface Spawned {
  child: ChildProcess;
  jailed: boolean;
  socket: Socket;
  /** The id of the Node process itself, which in a jail is bubblewrap's child. Undefined if it never started. */
  pid: Promise<number | undefined>;
  exited: Promise<void>;
  /** The last of what the process wrote to stderr. */
  stderr: () => string;
}

const WORKER_FOLDER = join(PACKAGE_ROOT, 'dist/worker');
const NOBODY = '65534';
let addon: string | undefined;
let libraries: string[] | undefined;

/** The path of isolated-vm's binary. The host never loads it. */
function findAddon(): string {
  try {
    if (addon) return addon;
    const main = createRequire(import.meta.filename).resolve('isolated-vm');
    addon = String(createRequire(main)('node-gyp-build').path(dirname(main)));
    return addon;
  } catch {
    const hint = 'npm leaves it out on a Node older than 24. Run `npx sandbox doctor` once, which installs it.';
    throw new SandboxError('BACKEND_UNAVAILABLE', 'isolated-vm is not installed for this Node.', hint);
  }
}

/** A relative entry in PATH would let the current folder supply the jail. */
export function findBubblewrap(): string | undefined {
  const folders = process.platform === 'linux' ? (process.env.PATH ?? '').split(delimiter).filter(isAbsolute) : [];
  return folders.map((folder) => join(folder, 'bwrap')).find(existsSync);
}

/** The shared libraries that this Node has loaded, which are the ones that a worker needs. */
function findLibraries(): string[] {
  const report = process.report as typeof process.report & { excludeNetwork: boolean };
  const { excludeNetwork } = report;
  // Or the report would look up the name of every open socket's peer.
  report.excludeNetwork = true;
  const { sharedObjects } = report.getReport() as { sharedObjects: string[] };
  report.excludeNetwork = excludeNetwork;
  return sharedObjects.filter((path) => isAbsolute(path) && /\.so(\.|$)/.test(path)).map(normalize);
}

/** No network, no other process, no capability, and nothing to read but Node, the addon and the worker's own code. */
function jailArguments(): string[] {
  libraries ??= findLibraries();
  return [
    ['--unshare-all', '--unshare-user', '--uid', NOBODY, '--gid', NOBODY, '--hostname', 'sandbox', '--cap-drop', 'ALL'],
    ['--die-with-parent', '--new-session', '--as-pid-1', '--info-fd', '4'],
    ...[process.execPath, ...libraries].map((path) => ['--ro-bind', path, path]),
    ['--ro-bind', WORKER_FOLDER, '/worker', '--ro-bind', findAddon(), '/isolated-vm.node', '--remount-ro', '/'],
    // With no /proc and no ld.so.cache, the dynamic linker has to be told where to look.
    ['--setenv', 'LD_LIBRARY_PATH', [...new Set(libraries.map(dirname))].join(':')],
  ].flat();
}

function jailedPid(info: Socket): Promise<number | undefined> {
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

/** `bubblewrap` is the path of that program, or undefined for no jail. */
export function spawnWorker(bubblewrap: string | undefined): Spawned {
  if (process.platform === 'win32') {
    throw new SandboxError(
      'BACKEND_UNAVAILABLE',
      "A worker's memory cannot be watched on Windows.",
      'Run the sandbox in WSL.',
    );
  }
  const node = ['--no-node-snapshot', '--disable-sigusr1'];
  // A session of its own keeps a terminal's Ctrl-C from reaching the worker before the host has canceled the call.
  const options = { env: {}, cwd: '/', detached: true };
  const child = bubblewrap
    ? spawn(bubblewrap, [...jailArguments(), process.execPath, ...node, '/worker/main.js', '/isolated-vm.node'], {
        ...options,
        stdio: ['ignore', 'ignore', 'pipe', 'pipe', 'pipe'],
      })
    : spawn(process.execPath, [...node, join(WORKER_FOLDER, 'main.js'), findAddon(), 'unjailed'], {
        ...options,
        stdio: ['pipe', 'ignore', 'pipe', 'pipe'],
      });

  let stderr = '';
  const note = (text: unknown) => {
    stderr = `${stderr}${text}`.slice(-8192);
  };
  const exited = new Promise<void>((resolve) => child.on('error', note).on('close', () => resolve()));
  if (!child.stdio)
    throw new SandboxError(
      'OVERLOADED',
      'The host has no file descriptors left for a worker.',
      'Call again later, or raise `ulimit -n`.',
    );
  child.stderr?.on('data', note);

  // An idle worker never keeps the host alive. A failing pipe shows as the worker's exit.
  const pipes = child.stdio as (Socket | null)[];
  child.unref();
  for (const pipe of pipes) pipe?.on('error', () => {}).unref();
  const pid = bubblewrap ? jailedPid(pipes[4] as Socket) : Promise.resolve(child.pid);
  return { child, jailed: bubblewrap !== undefined, socket: pipes[3] as Socket, pid, exited, stderr: () => stderr };
}
