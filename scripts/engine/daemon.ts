/** A private Docker engine that leaves the machine's network, and any engine of its own, alone. It needs root. */
import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, openSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import Docker from 'dockerode';

export interface Daemon extends AsyncDisposable {
  /** For `DOCKER_HOST`. */
  host: string;
  docker: Docker;
  /** Kills the engine as a crash would. Another can then be started on its folder. */
  kill(): Promise<void>;
}

/** `folder` holds its data, and must have a short path, as that of a socket is limited. */
export async function startDaemon(folder: string): Promise<Daemon> {
  const at = (name: string) => join(folder, name);
  const host = `unix://${at('docker.sock')}`;
  writeFileSync(at('daemon.json'), '{}');
  const flags = [
    ['--config-file', at('daemon.json'), '--host', host, '--pidfile', at('pid')],
    ['--data-root', at('data'), '--exec-root', at('exec'), '--shutdown-timeout=1'],
    ['--bridge=none', '--iptables=false', '--ip6tables=false', '--ip-forward=false', '--ip-masq=false'],
  ];
  const log = openSync(at('log'), 'w');
  const child = spawn('dockerd', flags.flat(), { stdio: ['ignore', log, log] });
  closeSync(log);
  await once(child, 'spawn').catch(() => {
    throw new Error('There is no dockerd. On Debian: apt install docker.io debootstrap');
  });
  const exited = once(child, 'exit');
  const docker = new Docker({ socketPath: at('docker.sock') });
  while (!(await docker.ping().catch(() => false))) {
    if (child.exitCode !== null)
      throw new Error(`dockerd did not start:\n${readFileSync(at('log'), 'utf8').slice(-2000)}`);
    await setTimeout(100);
  }
  return {
    host,
    docker,
    async kill() {
      child.kill('SIGKILL');
      await exited;
      // containerd dies with the engine. Until it has been reaped, the next engine would think it alive and wait for
      // it.
      rmSync(at('exec/containerd/containerd.pid'));
    },
    async [Symbol.asyncDispose]() {
      child.kill('SIGTERM');
      await exited;
      // Once it has built an image, the engine leaves this mounted, and its folder could not be removed.
      spawnSync('umount', [at('exec/netns/default')]);
    },
  };
}
