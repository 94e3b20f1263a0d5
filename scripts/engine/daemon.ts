/** A private container engine that leaves the machine's network, and any engine of its own, alone. It needs root. */
import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, existsSync, openSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import Docker from 'dockerode';

/** `containerd` is Docker with the containerd image store, and `gvisor` is Docker with runsc as its default runtime. */
export const ENGINES = ['docker', 'containerd', 'gvisor', 'podman'] as const;
export type Engine = (typeof ENGINES)[number];

export interface Daemon extends AsyncDisposable {
  /** For `DOCKER_HOST`. */
  host: string;
  socket: string;
  docker: Docker;
  /** Kills Docker as a crash would. Another engine can then be started on its folder. */
  kill(): Promise<void>;
}

interface Command {
  program: string;
  args: string[];
  env?: Record<string, string>;
  /** What the engine leaves mounted, so that its folder could not be removed. */
  mountPoint: string;
}

const DOCKER_SETTINGS = {
  docker: {},
  containerd: { features: { 'containerd-snapshotter': true } },
  // Containers have only loopback anyway. Without the flag, Debian's runsc takes every network namespace of a recent
  // kernel for the host's, and refuses to start.
  gvisor: { 'default-runtime': 'runsc', runtimes: { runsc: { path: 'runsc', runtimeArgs: ['--network=none'] } } },
};

function configureDocker(folder: string, host: string, settings: object): Command {
  const at = (name: string) => join(folder, name);
  writeFileSync(at('daemon.json'), JSON.stringify(settings));
  const flags = [
    ['--config-file', at('daemon.json'), '--host', host, '--pidfile', at('pid')],
    ['--data-root', at('data'), '--exec-root', at('exec'), '--shutdown-timeout=1'],
    ['--bridge=none', '--iptables=false', '--ip6tables=false', '--ip-forward=false', '--ip-masq=false'],
  ];
  return { program: 'dockerd', args: flags.flat(), mountPoint: at('exec/netns/default') };
}

function configurePodman(folder: string, host: string): Command {
  const at = (name: string) => join(folder, name);
  // crun refuses a machine that has both versions of cgroups.
  const runtime = existsSync('/sys/fs/cgroup/cgroup.controllers') ? '' : 'runtime = "runc"';
  const settings = `[engine]
cgroup_manager = "cgroupfs"
events_logger = "file"
lock_type = "file"
tmp_dir = "${at('tmp')}"
${runtime}
[network]
network_config_dir = "${at('networks')}"
[containers]
default_ulimits = ["nofile=4096:4096", "nproc=4096:4096"]
`;
  writeFileSync(at('containers.conf'), settings);
  writeFileSync(
    at('storage.conf'),
    `[storage]\ndriver = "overlay"\ngraphroot = "${at('data')}"\nrunroot = "${at('run')}"\n`,
  );
  const env = { CONTAINERS_CONF: at('containers.conf'), CONTAINERS_STORAGE_CONF: at('storage.conf') };
  return { program: 'podman', args: ['system', 'service', '--time=0', host], env, mountPoint: at('data/overlay') };
}

/** `folder` holds its data, and must have a short path, as that of a socket is limited. */
export async function startDaemon(folder: string, engine: Engine = 'docker'): Promise<Daemon> {
  const [socket, logPath] = [join(folder, 'docker.sock'), join(folder, 'log')];
  const host = `unix://${socket}`;
  const { program, args, env, mountPoint } =
    engine === 'podman' ? configurePodman(folder, host) : configureDocker(folder, host, DOCKER_SETTINGS[engine]);
  const log = openSync(logPath, 'w');
  const child = spawn(program, args, { stdio: ['ignore', log, log], env: { ...process.env, ...env } });
  closeSync(log);
  await once(child, 'spawn').catch(() => {
    throw new Error(`There is no ${program}. On Debian: apt install debootstrap docker.io podman runsc`);
  });
  const exited = once(child, 'exit');
  const docker = new Docker({ socketPath: socket });
  while (!(await docker.ping().catch(() => false))) {
    if (child.exitCode !== null)
      throw new Error(`${program} did not start:\n${readFileSync(logPath, 'utf8').slice(-2000)}`);
    await setTimeout(100);
  }
  return {
    host,
    socket,
    docker,
    async kill() {
      child.kill('SIGKILL');
      await exited;
      // containerd dies with the engine. Until it has been reaped, the next engine would think it alive and wait for
      // it.
      rmSync(join(folder, 'exec/containerd/containerd.pid'));
    },
    async [Symbol.asyncDispose]() {
      // Podman's containers outlive its service.
      if (engine === 'podman') spawnSync(program, ['rm', '--all', '--force'], { env: { ...process.env, ...env } });
      child.kill('SIGTERM');
      await exited;
      spawnSync('umount', [mountPoint]);
    },
  };
}
