/** Reads registry settings from the real npm and pip, with the test's own configuration files. Nothing is fetched. */
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { join } from 'node:path';
import { afterEach, test } from 'node:test';
import { readNpmRegistries } from '../../src/packages/registries/npm.ts';
import { readPipRegistries } from '../../src/packages/registries/pip.ts';
import { folder } from '../support/sandbox.js';

const DEFAULTS = { index: 'https://index.example/simple', files: 'https://files.example/' };
const withPip = { skip: spawnSync('pip3', ['--version']).status !== 0 && 'pip is not installed' };
const basic = (text) => `Basic ${btoa(text)}`;
const variable = (name) => `\${${name}}`;

const [original, cwd] = [{ ...process.env }, process.cwd()];
afterEach(() => {
  for (const name of Object.keys(process.env)) delete process.env[name];
  Object.assign(process.env, original);
  process.chdir(cwd);
});

function useEnvironment(env) {
  for (const name of Object.keys(process.env)) if (/^(pip|npm)_/i.test(name)) delete process.env[name];
  Object.assign(process.env, env);
}

function pip(config, env) {
  const home = folder({ 'pip.conf': config });
  useEnvironment({ PIP_CONFIG_FILE: join(home, 'pip.conf'), XDG_CONFIG_DIRS: home, ...env });
  return readPipRegistries(DEFAULTS);
}

function npm({ user = '', global = '' }, env) {
  const home = folder({ user, global });
  const [npm_config_userconfig, npm_config_globalconfig] = [join(home, 'user'), join(home, 'global')];
  useEnvironment({ npm_config_userconfig, npm_config_globalconfig, npm_config_cache: home, ...env });
  return readNpmRegistries();
}

test("with no index configured, pip's default index and its file host are used", withPip, async () => {
  assert.deepEqual(await pip('', { PIP_CONFIG_FILE: '/dev/null' }), {
    sources: [{ url: DEFAULTS.index }, { url: DEFAULTS.files }],
    env: { PIP_INDEX_URL: DEFAULTS.index },
  });
});

test("pip's environment outranks [install], which outranks [global]", withPip, async () => {
  const global = '[global]\nquiet = 1\nuser = true\nindex-url = https://global.example/\n';
  const both = `${global}[install]\nindex_url = https://install.example/\n`;
  const index = async (...given) => (await pip(...given)).env.PIP_INDEX_URL;
  assert.equal(await index(global), 'https://global.example/');
  assert.equal(await index(both), 'https://install.example/');
  assert.equal(await index(both, { PIP_INDEX_URL: 'https://env.example/' }), 'https://env.example/');
});

test('credentials for pip go only to the broker, and local directories are ignored', withPip, async () => {
  const config = `[global]
index-url = https://me:p%40ss'@a.example/simple
extra-index-url =
    http://token@b.example:8080/simple
    file:///srv/index
find-links = /srv/wheels https://c.example/wheels/
`;
  assert.deepEqual(await pip(config), {
    sources: [
      { url: 'https://a.example/simple', authorization: basic("me:p@ss'") },
      { url: 'http://b.example:8080/simple', authorization: basic('token:') },
      { url: 'https://c.example/wheels/' },
    ],
    env: {
      PIP_INDEX_URL: 'https://a.example/simple',
      PIP_EXTRA_INDEX_URL: 'http://b.example:8080/simple',
      PIP_FIND_LINKS: 'https://c.example/wheels/',
      PIP_TRUSTED_HOST: 'b.example:8080',
    },
  });
});

test('the default index is not used if the operator has replaced or disabled it', withPip, async () => {
  for (const setting of ['index-url = file:///srv/index', 'no-index = yes'])
    assert.deepEqual(await pip(`[global]\n${setting}`), { sources: [], env: { PIP_NO_INDEX: '1' } });
  await assert.rejects(pip('index-url = https://a.example/'), { code: 'BACKEND_UNAVAILABLE' });
});

test('without pip on the host, only the PIP_ variables apply', async () => {
  const env = { PATH: folder(), PIP_INDEX_URL: 'https://a.example/', PIP_EXTRA_INDEX_URL: `${DEFAULTS.index}/` };
  const { sources } = await pip('[global]\nfind-links = https://unread.example/', env);
  assert.deepEqual(sources, [{ url: env.PIP_INDEX_URL }, { url: env.PIP_EXTRA_INDEX_URL }, { url: DEFAULTS.files }]);
});

test('every kind of npm credential is found, and none is written to the npmrc for the sandbox', async () => {
  const feed = 'https://d.example/123e4567-e89b-12d3-a456-426614174000/';
  const user = [
    'registry = https://main.example/npm/',
    `//main.example/:_authToken=${variable('TEST_TOKEN')}`,
    '//main.example/npm-other/:_authToken=other',
    '@b:registry=https://b.example:8443/deep/path',
    '//b.example:8443/deep/path/:username=me',
    `//b.example:8443/deep/path/:_password="${btoa('pass')}"`,
    '@c:registry=https://me:inline@c.example/',
    `@d:registry=${feed}`,
  ].join('\r\n');
  const global = `registry=https://outranked.example/\n@a:registry=https://a.example/\n//a.example/:_auth=${btoa('a:b')}`;
  assert.deepEqual(await npm({ user, global }, { TEST_TOKEN: 'secret' }), {
    sources: [
      { url: 'https://a.example/', authorization: basic('a:b') },
      { url: 'https://b.example:8443/deep/path', authorization: basic('me:pass') },
      { url: 'https://c.example/', authorization: basic('me:inline') },
      { url: feed },
      { url: 'https://main.example/npm/', authorization: 'Bearer secret' },
    ],
    env: {},
    npmrc: `@a:registry=https://a.example/
@b:registry=https://b.example:8443/deep/path
@c:registry=https://c.example/
@d:registry=${feed}
registry=https://main.example/npm/
`,
  });
});

test("npm's environment outranks its files", async () => {
  const env = { NPM_CONFIG_REGISTRY: 'https://env.example/', 'npm_config_//env.example/:_authToken': 'from-env' };
  const { sources } = await npm({ user: 'registry=https://a.example/\n//env.example/:_authToken=from-file' }, env);
  assert.deepEqual(sources, [{ url: 'https://env.example/', authorization: 'Bearer from-env' }]);
});

test('an npmrc in the current directory is ignored', async () => {
  process.chdir(folder({ 'package.json': '{}', '.npmrc': '@a:registry=https://skill.example/' }));
  assert.equal((await npm({ user: 'registry=https://a.example/' })).npmrc, 'registry=https://a.example/\n');
});

test('a host without npm gets an error with the fix', async () => {
  await assert.rejects(npm({}, { PATH: folder() }), { code: 'BACKEND_UNAVAILABLE', hint: /npm on the host's PATH/ });
});
