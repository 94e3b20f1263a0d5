/** A package registry on loopback, for pip and npm, with one small package for each. */

import { execFileSync } from 'node:child_process';
import { hash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { folder } from '../support/sandbox.js';
import { serve } from '../support/server.js';

const WHEEL = 'greet-1.0-py3-none-any.whl';

function archive(files, program, ...args) {
  const cwd = folder(files);
  execFileSync(program, args, { cwd });
  return readFileSync(join(cwd, 'out'));
}

const wheel = archive(
  {
    'w/greet.py': 'WORD = "hello"\ndef main(): print("command")',
    'w/greet-1.0.dist-info/METADATA': 'Metadata-Version: 2.1\nName: greet\nVersion: 1.0\n',
    'w/greet-1.0.dist-info/WHEEL': 'Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n',
    'w/greet-1.0.dist-info/entry_points.txt': '[console_scripts]\ngreet = greet:main\n',
    'w/greet-1.0.dist-info/RECORD': '',
  },
  ...['python3', '-m', 'zipfile', '-c', 'out', 'w/greet.py', 'w/greet-1.0.dist-info'],
);

/** `postinstall` is shell text that the npm package runs. With `credentials`, each request must carry one of them. */
export async function serveRegistry({ postinstall, credentials } = {}) {
  const manifest = { name: 'greet', version: '1.0.0', scripts: { postinstall } };
  const files = { 'package/package.json': JSON.stringify(manifest), 'package/index.js': 'exports.word = "hello"' };
  const tarball = archive(files, 'tar', 'czf', 'out', 'package');
  const registry = await serve(({ url, headers }, response) => {
    const dist = { tarball: `${registry.url}/npm/greet.tgz`, integrity: `sha512-${hash('sha512', tarball, 'base64')}` };
    const packument = { name: 'greet', 'dist-tags': { latest: '1.0.0' }, versions: { '1.0.0': { ...manifest, dist } } };
    const [type, body] = {
      '/simple/greet/': ['text/html', `<a href="/files/${WHEEL}">${WHEEL}</a>`],
      [`/files/${WHEEL}`]: ['application/zip', wheel],
      '/npm/greet': ['application/json', JSON.stringify(packument)],
      '/npm/greet.tgz': ['application/octet-stream', tarball],
    }[url] ?? ['text/plain'];
    const status = credentials && !credentials.includes(headers.authorization) ? 401 : body ? 200 : 404;
    response.writeHead(status, { 'content-type': type }).end(status === 200 ? body : '');
  });
  const downloads = () => registry.seen.filter(({ url }) => /\.(whl|tgz)$/.test(url)).length;
  /** The operator's settings, in place of this machine's own, and a new state folder. */
  const env = {
    ...Object.fromEntries(
      Object.keys(process.env)
        .filter((name) => /^(pip|npm_config)_/i.test(name))
        .map((name) => [name, undefined]),
    ),
    PIP_CONFIG_FILE: '/dev/null',
    PIP_INDEX_URL: `${registry.url}/simple`,
    npm_config_registry: `${registry.url}/npm/`,
    npm_config_userconfig: join(folder(), 'npmrc'),
    SANDBOX_STATE: folder(),
  };
  return { ...registry, downloads, env };
}
