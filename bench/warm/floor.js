/** The least that a call into a new isolate in another process can cost: no policy, jail, limit, check or library. */
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';

/**
 * @param {string} skill
 * @returns {import('../race.js').Runner}
 */
export function start(skill) {
  const args = ['--no-node-snapshot', join(import.meta.dirname, 'floor-process.js'), skill];
  const child = spawn(process.execPath, args, { stdio: ['pipe', 'pipe', 'inherit'] });
  const exited = once(child, 'exit');
  let call = Promise.withResolvers();
  // One short message is under way at a time, so a chunk is always a whole one.
  child.stdout.on('data', (chunk) => call.resolve(JSON.parse(chunk)));
  child.stdin.on('error', (error) => call.reject(error));
  child.on('exit', (code, signal) => call.reject(new Error(`its process ended with ${signal ?? code}`)));
  return {
    add(input) {
      call = Promise.withResolvers();
      child.stdin.write(JSON.stringify(input));
      return call.promise;
    },
    stop() {
      child.stdin.end();
      return exited;
    },
  };
}
