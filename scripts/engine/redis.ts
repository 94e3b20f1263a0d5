/** A private Redis on loopback, which stores nothing, and which can be killed and started again on the same port. */
import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { type AddressInfo, createServer } from 'node:net';
import { createInterface } from 'node:readline';

export interface PrivateRedis extends AsyncDisposable {
  url: string;
  port: number;
  start(): Promise<void>;
  kill(): Promise<void>;
  signal(name: NodeJS.Signals): void;
}

/** Below the ports that the system hands out, so that no connection takes it while Redis is down. */
async function freePort(): Promise<number> {
  const server = createServer().listen(20_000 + Math.floor(Math.random() * 10_000), '127.0.0.1');
  if (!(await once(server, 'listening').catch(() => false))) return freePort();
  const { port } = server.address() as AddressInfo;
  await once(server.close(), 'close');
  return port;
}

export async function startRedis(flags: string[] = []): Promise<PrivateRedis> {
  const port = await freePort();
  let child: ChildProcess | undefined;

  async function start(): Promise<void> {
    const all = ['--bind', '127.0.0.1', '--port', String(port), '--save', '', ...flags];
    const started = spawn('redis-server', all, { stdio: ['ignore', 'pipe', 'inherit'] });
    child = started;
    await once(started, 'spawn').catch(() => {
      throw new Error('There is no redis-server. On Debian: apt install redis-server');
    });
    const lines: string[] = [];
    for await (const line of createInterface({ input: started.stdout })) {
      if (line.includes('Ready to accept connections')) return void started.stdout.resume();
      lines.push(line);
    }
    throw new Error(`Redis did not start:\n${lines.join('\n')}`);
  }
  async function kill(): Promise<void> {
    if (child?.kill('SIGKILL')) await once(child, 'exit');
  }

  await start();
  const signal = (name: NodeJS.Signals) => void child?.kill(name);
  return { url: `redis://127.0.0.1:${port}`, port, start, kill, signal, [Symbol.asyncDispose]: kill };
}
