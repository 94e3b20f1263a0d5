/** Tests that popular npm packages behave in the isolate as they do in Node. */
import assert from 'node:assert/strict';
import { globSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { gzipSync } from 'node:zlib';
import { STUBS_BY_PACKAGE } from '../../sandboxes/isolate/worker/import-stubs.ts';
import { compareFile } from '../guest/oracle.js';
import { cli, folder, openSandbox } from '../support/sandbox.js';
import { serve } from '../support/server.js';
import { copyInto, install } from './install.js';
import programs from './programs.js';

install();

const server = await serve((request, response, body) => {
  const { method, url, headers } = request;
  const path = url.split('?')[0];
  if (path === '/never') return;
  if (path === '/moved') return response.writeHead(302, { location: '/echo?moved' }).end();
  if (path === '/zipped') return response.writeHead(200, { 'content-encoding': 'gzip' }).end(gzipSync('unzipped'));
  if (path === '/bytes') return response.end(Buffer.from([0xff, 0xd8, 0]));
  if (path !== '/echo') return response.writeHead(404).end();
  const { 'x-client': client, 'content-type': type, authorization } = headers;
  response.setHeader('content-type', 'application/json');
  response.end(JSON.stringify({ method, url, client, type, authorization, body: String(body) }));
});

function skillUsing(name, files) {
  const root = folder(files);
  copyInto(root, name);
  return root;
}

for (const [name, program] of Object.entries(programs)) {
  describe(name, () => {
    const call = `Object.values({ ${program} })[0]`;
    const files = {
      'import.mjs': `import * as all from '${name}';\nawait ${call}(all);`,
      'require.cjs': `${call}(require('${name}'));`,
    };
    const root = skillUsing(name, files);
    const options = { env: { A: server.url }, allowHosts: [server.host] };
    for (const file of Object.keys(files)) {
      test(`runs in the isolate as in Node, by ${file.split('.')[0]}`, async () => {
        // The first call compiles, the second is precompiled, and the third loads from the code cache.
        const nodeResult = await compareFile(root, join(root, file), options);
        for (const _ of [2, 3]) await compareFile(root, join(root, file), { ...options, nodeResult });
      });
    }
  });
}

test('every import stub is still needed by the pinned version of its package', () => {
  for (const [name, { names }] of STUBS_BY_PACKAGE) {
    const files = globSync(join(import.meta.dirname, 'node_modules', name, '**/*.{js,cjs}'));
    const text = files.map((file) => readFileSync(file, 'utf8')).join();
    for (const stub of names) assert.match(text, new RegExp(`['"](node:)?${stub}['"]|${stub}\\(`), `${name}: ${stub}`);
  }
});

describe('a feature that needs what the isolate lacks', async () => {
  const isolate = await openSandbox({ policy: { backend: 'isolate' } });
  const cases = [
    [
      'commander',
      "require('commander').program.command('sub', 'Runs a file', { executableFile: '/skill/a.js' }).parse(['sub'], { from: 'user' })",
      /executable subcommands/,
      /child_process\.spawn/,
    ],
    ['commander', "require('commander'); require('child_process')", /a\.js imports child_process/, /'child_process'/],
    ['cheerio', `require('cheerio').fromURL('${server.url}')`, /fromURL/, /undici\.Client/],
    ['cheerio', "import('cheerio').then(({ fromURL }) => fromURL(process.env.A))", /fromURL/, /undici\.Client/],
    ['axios', "require('axios').get(process.env.A, { httpVersion: 2 })", /HTTP\/2/, /http2\.connect/],
    [
      'axios',
      `require('axios').get(process.env.A.replace('http', 'https'), { proxy: { host: '127.0.0.1', port: new URL(process.env.A).port } })`,
      /proxy/,
      /https-proxy-agent/,
    ],
  ];
  for (const [name, code, reason, lacked] of cases) {
    test(`is routed to a process backend, and in the isolate throws an error that names ${lacked.source}`, async () => {
      const root = skillUsing(name, { 'a.js': code, 'skill.yaml': 'entry: a.js' });
      const { stdout } = await cli(['policy', 'explain', root]);
      assert.match(stdout, /Backend +(container|native)/);
      assert.match(stdout, reason);
      const { error } = await isolate.exec(root, { env: { A: server.url } });
      assert.match(error.message, lacked);
    });
  }
});
