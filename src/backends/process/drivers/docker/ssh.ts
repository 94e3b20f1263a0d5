/**
 * A connection to an engine through the `ssh` command, as `docker` makes it. So the user's SSH configuration, keys and
 * known hosts all apply.
 */
import { type ChildProcessWithoutNullStreams, spawn } from 'node:child_process';
import type { Socket } from 'node:net';
import { Duplex } from 'node:stream';
import { quoteForShell, toSingleLine } from '../../../../display-text.ts';
import type { EngineAddress } from '../../../../engine-address.ts';

type SshAddress = EngineAddress & { kind: 'ssh' };

function toArguments({ hostname, port, user, path }: SshAddress): string[] {
  const command = ['docker', ...(path ? [`--host=unix://${path}`] : []), 'system', 'dial-stdio'];
  return [
    ...(user ? ['-l', user] : []),
    ...(port ? ['-p', port] : []),
    // Several connections open at once, and often with no terminal, so none of them may ask a question.
    ...['-o', 'BatchMode=yes', '-o', 'ConnectTimeout=30', '-T', '--', hostname],
    command.map(quoteForShell).join(' '),
  ];
}

/** Has the methods of a socket that Node's HTTP client calls. */
export class SshConnection extends Duplex {
  readonly #ssh: ChildProcessWithoutNullStreams;

  constructor(address: SshAddress) {
    super({ allowHalfOpen: false });
    // In a group of its own, it outlives a Ctrl-C, after which the host still has containers to remove.
    const ssh = spawn('ssh', toArguments(address), { detached: true });
    this.#ssh = ssh;
    let stderr = '';
    ssh.stderr.on('data', (chunk) => {
      stderr = (stderr + chunk).slice(-500);
    });
    // A write fails only once ssh has ended, and its exit code says more.
    ssh.stdin.on('error', () => {});
    ssh.stdout.once('data', () => this.emit('connect')).on('data', (chunk) => this.push(chunk) || ssh.stdout.pause());
    ssh.on('error', (error) => this.destroy(error));
    ssh.on('close', (code) =>
      code === 0 ? this.push(null) : this.destroy(new Error(toSingleLine(stderr.trim()) || 'ssh failed')),
    );
  }

  override _read(): void {
    this.#ssh.stdout.resume();
  }

  override _write(chunk: Buffer, _encoding: string, done: () => void): void {
    this.#ssh.stdin.write(chunk, () => done());
  }

  override _final(done: () => void): void {
    this.#ssh.stdin.end(done);
  }

  override _destroy(error: Error | null, done: (error: Error | null) => void): void {
    this.#ssh.kill();
    this.#ssh.stdout.destroy();
    done(error);
  }

  readonly ref = () => this.#forEachHandle('ref');
  readonly unref = () => this.#forEachHandle('unref');
  readonly setKeepAlive = () => this;
  readonly setTimeout = () => this;

  #forEachHandle(method: 'ref' | 'unref'): this {
    const { stdin, stdout, stderr } = this.#ssh;
    for (const handle of [this.#ssh, stdin as Socket, stdout as Socket, stderr as Socket]) handle[method]();
    return this;
  }
}
