/** Starts a real `sandbox serve` process, with a client for its API. */
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { after } from 'node:test';
import { createToken } from '../../src/operations/tokens.ts';
import { Store } from '../../src/store/store.ts';
import { skillsFolder } from './catalog.js';
import { folder, ROOT } from './sandbox.js';

const running = [];
after(() => Promise.all(running.map((stop) => stop())));

/**
 * Starts the real `sandbox serve` on loopback, with a token for each role, named after it. A `policy` that is a function
 * is given the skills folder.
 */
export async function serving(skills, { policy = {}, args = [], env, state = folder() } = {}) {
  const home = skillsFolder(skills);
  const policyFile = join(
    folder({ 'policy.json': JSON.stringify(typeof policy === 'function' ? policy(home) : policy) }),
    'policy.json',
  );
  async function makeToken(name, options = {}) {
    const store = new Store(state);
    const { token } = createToken(store, name, options);
    await store.close();
    return token;
  }
  const tokens = {};
  for (const role of ['admin', 'approver', 'caller']) tokens[role] = await makeToken(role, { role });

  const flags = ['--skills', home, '--state', state, ...(args.includes('--policy') ? [] : ['--policy', policyFile])];
  const child = spawn(
    process.execPath,
    [join(ROOT, 'bin/sandbox.js'), 'serve', '--port', '0', '--drain', '0s', '--json', ...flags, ...args],
    { env: { ...process.env, ...env } },
  );
  const logs = [];
  createInterface({ input: child.stderr }).on('line', (line) => logs.push(line));
  const closed = once(child, 'close');
  function stop() {
    child.kill();
    return closed;
  }
  running.push(stop);
  const failed = closed.then(() => Promise.reject(new Error(logs.join('\n'))));
  const { url } = JSON.parse(await Promise.race([once(child.stdout, 'data'), failed]));

  /** By default as the caller. A body that is not text or bytes is sent as JSON. */
  async function api(method, path, { token = tokens.caller, body, headers, signal } = {}) {
    const response = await fetch(new URL(path, url), {
      method,
      signal,
      headers: { ...(token && { authorization: `Bearer ${token}` }), ...headers },
      body: body === undefined || typeof body === 'string' || body instanceof Uint8Array ? body : JSON.stringify(body),
    });
    const bytes = Buffer.from(await response.arrayBuffer());
    const json = /json/.test(response.headers.get('content-type')) ? JSON.parse(bytes) : undefined;
    return { status: response.status, headers: response.headers, bytes, text: String(bytes), json };
  }
  const call = (name, body = {}, options) => api('POST', `/v1/skills/${name}/executions`, { body, ...options });
  return { url, home, state, flags, tokens, makeToken, api, call, logs, child, closed, stop };
}
