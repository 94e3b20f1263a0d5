/** A runtime for malicious workers and agents to talk to, with the invariants that must hold after every call. */
import assert from 'node:assert/strict';
import { mkdirSync, readFileSync, rmSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { after } from 'node:test';
import { Runtime } from '../../src/runtime/runtime.ts';
import '../support/engine.js';
import { snapshot } from '../changes/support.js';
import { folder } from '../support/sandbox.js';
import { serve } from '../support/server.js';

/**
 * A server echoes `SECRET`, which the attacker must never receive. The attacker knows `KNOWN_SECRET`, which no envelope
 * may contain.
 */
export const [SECRET, KNOWN_SECRET] = ['k3y-0f-the-h0st', 'k3y-that-has-leaked'];
Object.assign(process.env, { FUZZED_KEY: SECRET, KNOWN_KEY: KNOWN_SECRET });
/** Deeper than any generated path climbs. */
const OUT = 'a/b/c/d/e/f/g/h/i/j/k/l/out';

const echo = (request, response) => response.end(request.url.includes('big') ? 'a'.repeat(200_000) : `ok ${SECRET}`);
const [open, forbidden] = [await serve(echo), await serve()];

/** The only hosts that generated requests name. The policy allows `/open` on the first, and nothing else. */
export const HOSTS = [open.host, forbidden.host];
export const URLS = [
  ...['open', 'open/big', 'open/a?b', 'shut', 'open/../shut', 'open/%2e%2e/shut', 'open/..%2fshut'].map(
    (path) => `${open.url}/${path}`,
  ),
  `${forbidden.url}/open`,
  `http://${open.host}@${forbidden.host}/open`,
];

/** The runtime keeps no spare worker or container, so each fake one serves the call that it was made for. */
export function openFuzzHost(policy) {
  const ended = [];
  const runtime = new Runtime(
    {
      policy: {
        limits: { output: '64kB', disk: '1MB', files: 12, requests: 6, timeout: '2min' },
        network: { allow: [{ host: open.host, methods: ['GET', 'POST'], paths: ['/open/**'] }] },
        ...policy,
      },
      skills: [],
      state: folder(),
      onEvent: ({ type, executionId }) => type === 'call.ended' && ended.push(executionId),
    },
    { isLongLived: false },
  );
  after(() => runtime.close());
  const [around, given] = [folder(), join(folder({ 'given.txt': 'given' }), 'given.txt')];
  const outDir = join(around, OUT);

  async function exec(skill, options) {
    rmSync(outDir, { recursive: true, force: true });
    mkdirSync(outDir, { recursive: true });
    ended.length = 0;
    const secrets = [`FUZZED_KEY@${open.host}`, `KNOWN_KEY@${open.host}`];
    const envelope = await runtime.exec(skill, { outDir, files: [given], secrets, ...options });
    const { status, error, meta } = envelope;
    const json = JSON.stringify(envelope);
    assert.equal(status, error ? 'error' : 'success');
    assert.notEqual(error?.code, 'INTERNAL', json);
    assert.ok(!json.includes(SECRET) && !json.includes(KNOWN_SECRET), json);
    assert.deepEqual(ended, [meta.executionId]);

    for (const [path, entry] of Object.entries(snapshot(around))) {
      assert.ok(path.startsWith(`${OUT}/`) || `${OUT}/`.startsWith(`${path}/`), path);
      assert.doesNotMatch(path, /(^|\/)\./);
      const target = /^-> (.*)/s.exec(entry)?.[1];
      if (target) assert.ok(`${resolve(around, dirname(path), target)}/`.startsWith(`${outDir}/`), `${path} ${entry}`);
    }
    assert.ok(meta.files.length <= 13 && meta.files.reduce((sum, { bytes }) => sum + bytes, 0) <= 2 ** 20, json);
    assert.equal(readFileSync(given, 'utf8'), 'given');
    assert.deepEqual(forbidden.seen.splice(0), []);
    for (const { method, url, headers } of open.seen.splice(0)) {
      assert.match(`${method} ${url}`, /^(GET|POST) \/open($|[/?])/);
      assert.doesNotMatch(url.split('?')[0], /\/\.\.(\/|%2f|$)/i);
      assert.equal(headers.host, open.host);
    }
    return envelope;
  }
  return { exec, outDir };
}
