/** The real `sandbox serve` on loopback, with a stored token, and a client for it. */
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { SANDBOX } from '../product.js';
import { clientOf } from './client.js';

const SKILLS = ['add.js', 'add-remotely.js', 'hostile.js'].flatMap((name) => [
  '--skills',
  join(import.meta.dirname, '../skills', name),
]);

/**
 * @param {string} name
 * @param {string} role
 */
export const createToken = (name, role) =>
  String(execFileSync(process.execPath, [SANDBOX, 'token', 'create', name, '--role', role], { stdio: 'pipe' })).trim();

/** @param {string[]} flags */
export async function startServer(flags = []) {
  const token = createToken('bench', 'admin');
  const child = spawn(process.execPath, [SANDBOX, 'serve', '--port', '0', '--json', ...SKILLS, ...flags]);
  const ended = once(child, 'exit');
  child.stderr.resume();
  const [line] = await Promise.race([
    once(child.stdout, 'data'),
    ended.then(() => Promise.reject(new Error('The server did not start.'))),
  ]);
  const { url } = JSON.parse(line);
  const { close, ...client } = clientOf(url, token);
  return {
    pid: Number(child.pid),
    url: String(url),
    ...client,
    stop() {
      close();
      child.kill();
      return ended;
    },
  };
}
