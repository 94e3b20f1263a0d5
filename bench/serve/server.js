/** The real `sandbox serve` on loopback, with a stored token, and a client for it. */
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { Agent, request } from 'node:http';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { SANDBOX } from '../product.js';

const SKILLS = ['add.js', 'add-remotely.js', 'hostile.js'].flatMap((name) => [
  '--skills',
  join(import.meta.dirname, '../skills', name),
]);

/** @param {string[]} flags */
export async function startServer(flags = []) {
  const token = execFileSync(process.execPath, [SANDBOX, 'token', 'create', 'bench', '--role', 'admin'], {
    stdio: 'pipe',
  });
  const child = spawn(process.execPath, [SANDBOX, 'serve', '--port', '0', '--json', ...SKILLS, ...flags]);
  const ended = once(child, 'exit');
  child.stderr.resume();
  const [line] = await Promise.race([
    once(child.stdout, 'data'),
    ended.then(() => Promise.reject(new Error('The server did not start.'))),
  ]);
  const agent = new Agent({ keepAlive: true });
  const options = {
    agent,
    host: '127.0.0.1',
    port: new URL(JSON.parse(line).url).port,
    headers: { authorization: `Bearer ${String(token).trim()}` },
  };

  /**
   * @param {string} path
   * @param {unknown} [body]
   */
  async function send(path, body) {
    const sent = request({ ...options, path, method: body ? 'POST' : 'GET' }).end(
      body ? JSON.stringify(body) : undefined,
    );
    return text((await once(sent, 'response'))[0]);
  }
  return {
    pid: Number(child.pid),
    send,
    /** @type {(skill: string, input: unknown) => Promise<import('../../src/index.ts').Envelope>} */
    call: async (skill, input) => JSON.parse(await send(`/v1/skills/${skill}/executions`, { input })),
    stop() {
      agent.destroy();
      child.kill();
      return ended;
    },
  };
}
