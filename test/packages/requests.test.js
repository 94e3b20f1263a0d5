/** Python's requests library, from the real registry. It has its own certificates and its own proxy handling. */
import assert from 'node:assert/strict';
import { test } from 'node:test';
import '../support/engine.js';
import { policyFile } from '../support/policy.js';
import { cli, folder } from '../support/sandbox.js';
import { serveTls, TRUST } from '../support/tls.js';

test('requests reaches an allowed host over TLS unchanged, with its secret', async () => {
  const { port, seen } = await serveTls();
  const skill = folder({
    'requirements.txt': 'requests',
    'main.py': `import os, requests; print(requests.get("https://api.test:${port}/", headers={"x-key": os.environ["KEY"]}).text)`,
  });
  const network = { allow: [{ host: `api.test:${port}`, private: true }], resolve: { 'api.test': '127.0.0.1' } };
  const policy = ['--policy', policyFile(JSON.stringify({ network }))];
  // TRUST replaces the certificates that this machine may need for its registry.
  assert.equal((await cli(['prepare', skill, ...policy])).code, 0);
  const { json } = await cli(['exec', skill, ...policy, '--secret', 'KEY@api.test'], {
    env: { KEY: 'the-value', ...TRUST },
  });
  assert.deepEqual([json.data, seen.map(({ headers }) => headers['x-key'])], ['ok\n', ['the-value']]);
});
