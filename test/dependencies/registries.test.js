/** Reads the operator's settings for pip, uv and npm, from the test's own files and variables. Nothing is fetched. */
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { afterEach, test } from 'node:test';
import { readNpmRegistries } from '../../src/packages/registries/npm.ts';
import { addDefaultIndex, readPythonRegistries } from '../../src/packages/registries/python.ts';
import { folder } from '../support/sandbox.js';

const DEFAULTS = { index: 'https://index.example/simple', files: 'https://files.example/' };
const basic = (text) => `Basic ${btoa(text)}`;
const variable = (name) => `\${${name}}`;

const [original, cwd] = [{ ...process.env }, process.cwd()];
afterEach(() => {
  for (const name of Object.keys(process.env)) delete process.env[name];
  Object.assign(process.env, original);
  process.chdir(cwd);
});

function useEnvironment(env) {
  for (const name of Object.keys(process.env)) if (/^(pip|uv|npm)_/i.test(name)) delete process.env[name];
  Object.assign(process.env, env);
}

/** test/process/company-network/ tests the settings for proxies and certificates, with real installs. */
const withoutConnections = (result) => ({ ...result, sources: result.sources.map(({ connection, ...rest }) => rest) });

async function python(files, env) {
  const home = folder(files);
  const dirs = { HOME: home, XDG_CONFIG_HOME: join(home, 'user'), XDG_CONFIG_DIRS: join(home, 'system') };
  useEnvironment({ ...dirs, PATH: folder(), ...env });
  return withoutConnections(addDefaultIndex(await readPythonRegistries(), DEFAULTS));
}
const pip = (config, env) => python({ 'user/pip/pip.conf': config }, env);
const indexesOf = async (result) => (await result).settings.indexes;

function npm({ user = '', global = '' }, env, defaultRegistry) {
  const home = folder({ user, global });
  const [npm_config_userconfig, npm_config_globalconfig] = [join(home, 'user'), join(home, 'global')];
  useEnvironment({ npm_config_userconfig, npm_config_globalconfig, npm_config_cache: home, ...env });
  return readNpmRegistries(defaultRegistry).then(withoutConnections);
}

test('with no index configured, the default index and its file host are used', async () => {
  const { sources, settings } = await python({});
  assert.deepEqual([sources, settings.indexes], [[{ url: DEFAULTS.index }, { url: DEFAULTS.files }], [DEFAULTS.index]]);
});

test("pip's environment outranks [install], then [global], and the user's file outranks the system's", async () => {
  const global = '\uFEFF# note\r\n[global]\r\nquiet = 1\r\nindex-url: https://global.example/\r\n';
  const both = `${global}[install]\nIndex_URL = https://install.example/\n`;
  const system = { 'system/pip/pip.conf': '[global]\nindex-url = https://system.example/' };
  assert.deepEqual(await indexesOf(python(system)), ['https://system.example/']);
  assert.deepEqual(await indexesOf(python({ ...system, '.pip/pip.conf': global })), ['https://global.example/']);
  assert.deepEqual(await indexesOf(pip(both)), ['https://install.example/']);
  assert.deepEqual(await indexesOf(pip(both, { PIP_INDEX_URL: 'https://env.example/' })), ['https://env.example/']);
  assert.deepEqual(await indexesOf(pip(both, { PIP_CONFIG_FILE: '/dev/null' })), [DEFAULTS.index]);
});

test('credentials for pip go only to the broker, and local directories are ignored', async () => {
  const config = `[global]
index-url = https://me:p%40ss'@a.example/simple
extra-index-url =
    http://token@b.example:8080/simple
    file:///srv/index
find-links = /srv/wheels https://c.example/wheels/
`;
  assert.deepEqual(await pip(config), {
    sources: [
      { url: 'http://b.example:8080/simple', authorization: basic('token:') },
      { url: 'https://a.example/simple', authorization: basic("me:p@ss'") },
      { url: 'https://c.example/wheels/' },
    ],
    settings: {
      indexes: ['http://b.example:8080/simple', 'https://a.example/simple'],
      findLinks: ['https://c.example/wheels/'],
      strategy: undefined,
    },
  });
});

test('the default index is not used if the operator has replaced or disabled it, in pip or in uv', async () => {
  const own = 'https://own.example/simple';
  for (const [files, env, indexes] of [
    [{ 'user/pip/pip.conf': '[global]\nindex-url = file:///srv/index' }, {}, []],
    [{ 'user/pip/pip.conf': '[global]\nno-index = yes' }, {}, []],
    [{ 'user/uv/uv.toml': 'no-index = true' }, {}, []],
    [{}, { UV_INDEX_URL: own }, [own]],
    [{}, { UV_DEFAULT_INDEX: `own=${own}` }, [own]],
    [{ 'user/uv/uv.toml': `\uFEFF[[index]]\r\nurl = "${own}"\r\ndefault = true\r\n` }, {}, [own]],
    [{ 'system/uv/uv.toml': `[pip]\nindex-url = "${own}"` }, {}, [own]],
  ]) {
    const { sources } = await python(files, env);
    assert.deepEqual(
      sources,
      indexes.map((url) => ({ url })),
    );
  }
});

test("the operator's own indexes come before the default one, however they are configured", async () => {
  const env = { PIP_INDEX_URL: 'https://a.example/', PIP_EXTRA_INDEX_URL: `${DEFAULTS.index}/` };
  assert.deepEqual(await indexesOf(python({}, env)), ['https://a.example/', DEFAULTS.index]);
  const config = `[[index]]\nname = "my-team"\nurl = "https://b.example/"\n[[index]]\nurl = "https://c.example/"\nexplicit = true`;
  const credentials = { UV_INDEX_MY_TEAM_USERNAME: 'me', UV_INDEX_MY_TEAM_PASSWORD: 'p@%41' };
  const { sources } = await python({ 'user/uv/uv.toml': config }, { UV_INDEX: 'https://a.example/', ...credentials });
  assert.deepEqual(sources, [
    { url: 'https://a.example/' },
    { url: 'https://b.example/', authorization: basic('me:p@%41') },
    { url: DEFAULTS.index },
    { url: DEFAULTS.files },
  ]);
});

test('settings that cannot be read stop the install, and are not quoted', async () => {
  for (const url of ['"https://a.example/"', 'https://a.example/  # ours'])
    await assert.rejects(pip(`[global]\nindex-url = ${url}`), /in quotes, or has a comment/);
  for (const file of ['user/pip/pip.conf', 'user/uv/uv.toml'])
    await assert.rejects(
      python({ [file]: 'index-url = https://me:password@a.example/' }),
      ({ code, message }) => code === 'BACKEND_UNAVAILABLE' && message.includes(file) && !message.includes('password'),
    );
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
    usesDefault: false,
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

test("on a host without npm, its files still apply, and the sandbox's npm supplies the default registry", async () => {
  const user = '@a:registry=https://a.example/\n//a.example/:_authToken=secret';
  assert.equal((await npm({ user }, { PATH: folder() })).usesDefault, true);
  assert.deepEqual((await npm({ user }, { PATH: folder() }, 'https://default.example/')).sources, [
    { url: 'https://a.example/', authorization: 'Bearer secret' },
    { url: 'https://default.example/' },
  ]);
  const own = await npm({ user: 'registry=https://own.example/' }, { PATH: folder() }, 'https://default.example/');
  assert.deepEqual(own.sources, [{ url: 'https://own.example/' }]);
});
