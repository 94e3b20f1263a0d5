/** Tests `sandbox mcp --print-config`. test/coding-agents/clients.test.js gives its output to the real Gemini CLI. */
// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are the clients' own variable references
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { test } from 'node:test';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { parse as parseToml } from 'smol-toml';
import { formatForClient, requireClient } from '../../src/mcp/config/clients.ts';
import { selectEnvironment } from '../../src/mcp/config/environment.ts';
import { ECHO, filesOf } from '../support/catalog.js';
import { cli, folder, ROOT } from '../support/sandbox.js';
import { connect } from './support.js';

const elsewhere = () => folder(filesOf(ECHO, 'skills/stranger/'));
const fromConfig = ({ mcpServers }) =>
  connect(new StdioClientTransport({ ...mcpServers['skill-sandbox'], cwd: elsewhere() }));

test('the printed configuration starts the same server from any folder, and holds no secret', async () => {
  const policy = { env: { WORD: 'policy' }, secrets: { KEY: { from: 'env:MY_KEY', hosts: ['api.test'] } } };
  const cwd = folder({
    ...filesOf('export default () => process.env.WORD', 'skills/word/'),
    ...filesOf(ECHO, '.agents/skills/echo/'),
    'policy.yaml': JSON.stringify(policy),
  });
  const secrets = { MY_KEY: 'hunter2-key', HTTPS_PROXY: 'http://me:hunter2@proxy.test', OTHER: 'hunter2' };
  const env = { ...secrets, SANDBOX_STATE: 'state' };
  const args = ['mcp', '--print-config', '--policy', 'policy.yaml', '--files', 'out'];
  const { json, stdout, stderr } = await cli(args, { cwd, env });
  assert.doesNotMatch(stdout + stderr, /hunter2/);
  assert.match(stderr, /MY_KEY, HTTPS_PROXY/);
  assert.ok(json.mcpServers['skill-sandbox'].args.includes(join(cwd, 'out')));
  const { tools, call } = await fromConfig(json);
  assert.deepEqual([await tools(), (await call('word')).data], [['echo', 'word'], 'policy']);
  assert.partialDeepStrictEqual((await cli(['executions', 'list', '--json'], { cwd, env })).json, [{ skill: 'word' }]);
});

test("a configuration printed without skills does not load skills from the client's directory", async () => {
  const { tools } = await fromConfig((await cli(['mcp', '--print-config'])).json);
  assert.deepEqual(await tools(), []);
});

test('registries, proxies, certificates and the engine are kept, and every kind of credential is withheld', () => {
  const kept = {
    PIP_INDEX_URL: 'https://a.test/repository/python-packages-internal/simple',
    UV_INDEX: 'b=https://b.test/',
    npm_config_registry: 'https://c.test/',
    'npm_config_@team:registry': 'https://d.test/',
    ALL_PROXY: 'socks5://proxy.test:1080',
    no_proxy: 'corp.test',
    SSL_CERT_FILE: '/ca.pem',
    DOCKER_CONTEXT: 'colima',
    DOCKER_HOST: 'ssh://me@engine.test:2222',
    UV_FIND_LINKS: '/home/me/Python-3.12-wheels',
    XDG_RUNTIME_DIR: '/run/user/1000',
    SANDBOX_NO_DOWNLOAD: '1',
    GIT_AUTHOR_EMAIL: 'me@a.test',
  };
  const secret = {
    PIP_EXTRA_INDEX_URL: 'https://me:hunter2@d.test/',
    PIP_FIND_LINKS: 'https://e.test/wheels?sig=hunter2',
    UV_DEFAULT_INDEX: 'https://f.test/aB3dE6gH9jK2mN5p/team/simple',
    UV_INDEX_B_PASSWORD: 'hunter2',
    'npm_config_//c.test/:_authToken': 'hunter2',
    PIP_PROXY: 'http://me:hunter2@proxy.test',
    https_proxy: 'me:hunter2@proxy.test:3128',
  };
  assert.deepEqual(selectEnvironment({ ...kept, ...secret, PIP_CERT: 'ca.pem', OTHER: 'x' }, ['KEY']), {
    values: { ...kept, PIP_CERT: resolve('ca.pem') },
    secrets: ['KEY', ...Object.keys(secret)],
  });
});

test("a token in a URL's path is withheld in any alphabet, and an engine's address only if it has a password", () => {
  const isWithheld = (name) => (value) => selectEnvironment({ [name]: value }, []).secrets.includes(name);
  const tokens = ['eyJhbGci.eyJzdWIi.c2lnbmF0', 'qwertyuiopasdfgh', 'aB3dE6gH%2B9jK2mN5p', 'aB3dE6gH9jK2mN5p,/wheels'];
  const urls = tokens.map((token) => `https://a.test/${token}`);
  assert.deepEqual(urls.filter(isWithheld('UV_FIND_LINKS')), urls);
  const hosts = ['unix:///tmp/Engine-0123456789/docker.sock', 'ssh://me@a.test/run/a.sock', 'ssh://me:hunter2@a.test'];
  assert.deepEqual(hosts.filter(isWithheld('DOCKER_HOST')), hosts.slice(2));
});

test("Codex gets TOML with the operator's registry, and forwards the token of .npmrc and the engine's SSH agent", async () => {
  const cwd = folder({ npmrc: '//c.test/:_authToken=${NPM_TOKEN}', ...filesOf(ECHO, 'a "b\\ $c/echo/') });
  const env = { npm_config_userconfig: join(cwd, 'npmrc'), NPM_TOKEN: 'hunter2', PIP_INDEX_URL: 'https://a.test/' };
  Object.assign(env, { DOCKER_HOST: 'ssh://me@engine.test', SSH_AUTH_SOCK: '/agent' });
  const { stdout, stderr } = await cli(['mcp', '--print-config', 'codex', '--skills', 'a "b\\ $c'], { cwd, env });
  const server = parseToml(stdout).mcp_servers['skill-sandbox'];
  assert.partialDeepStrictEqual(server, { env_vars: ['NPM_TOKEN', 'SSH_AUTH_SOCK'], tool_timeout_sec: 86_400 });
  assert.equal(server.env.PIP_INDEX_URL, env.PIP_INDEX_URL);
  assert.doesNotMatch(stdout + stderr, /hunter2/);
  assert.match(stderr, /~\/\.codex\/config\.toml.*\n.*started with these secret variables: NPM_TOKEN, SSH/);
  server.env.DOCKER_HOST = `unix://${cwd}/absent`;
  assert.deepEqual(await (await fromConfig({ mcpServers: { 'skill-sandbox': server } })).tools(), ['echo']);
});

test('a server that does not get the secret address of a registry or a proxy refuses to start', async () => {
  const cwd = folder({ npmrc: '@a:registry=${TEAM_REGISTRY}\n//c.test/:_authToken=${NPM_TOKEN}' });
  const url = 'https://me:hunter2@a.test/';
  const required = { MINE: 'a', PIP_INDEX_URL: url, 'npm_config_@b:registry': url, ALL_PROXY: url, TEAM_REGISTRY: url };
  const env = { ...required, NPM_TOKEN: 'hunter2', npm_config_userconfig: join(cwd, 'npmrc') };
  const { json } = await cli(['mcp', '--print-config', 'cursor', '--require-env', 'MINE'], { env });
  const { args } = json.mcpServers['skill-sandbox'];
  const named = args.filter((_, index) => args[index - 1] === '--require-env');
  assert.deepEqual(named.sort(), Object.keys(required).sort());
  const start = (env) => cli(args.slice(1), { env });
  const [given, unset] = await Promise.all([start(env), start({ ...env, PIP_INDEX_URL: '' })]);
  assert.deepEqual([given.code, unset.code], [0, 2]);
  assert.match(unset.stderr, /PIP_INDEX_URL is not set/);
});

const COMMAND = { command: '/node', args: ['mcp'] };
const ENTRY = { ...COMMAND, env: { A: 'a' }, secrets: ['KEY', 'npm_config_//c.test/:_authToken'] };
const serverWith = (KEY, more) => ({ 'skill-sandbox': { ...COMMAND, env: { A: 'a', KEY }, ...more } });
const INPUT = { type: 'promptString', id: 'skill-sandbox-KEY', description: 'KEY, for skill-sandbox', password: true };

for (const [name, location, expected] of [
  ['claude-code', '.mcp.json', { mcpServers: serverWith('${KEY:-}', { type: 'stdio' }) }],
  ['cursor', '.cursor/mcp.json', { mcpServers: serverWith('${env:KEY}', { type: 'stdio' }) }],
  ['gemini-cli', '.gemini/settings.json', { mcpServers: serverWith('${KEY:-}', { timeout: 86_400_000 }) }],
  [
    'vscode',
    '.vscode/mcp.json',
    { servers: serverWith('${input:skill-sandbox-KEY}', { type: 'stdio' }), inputs: [INPUT] },
  ],
]) {
  test(`${name} gets its own format and its own reference to a secret, and no path that it would expand`, () => {
    const { config, notes } = formatForClient(requireClient(name), ENTRY);
    assert.deepEqual(config, expected);
    assert.ok(notes[0].includes(location));
    assert.match(notes[2], /yourself: npm_config_/);
    const expanded = { ...ENTRY, args: ['/a/${HOME}'] };
    assert.throws(() => formatForClient(requireClient(name), expanded), /would replace \$\{HOME\} in/);
  });
}

test("a client's name can be typed as it is written, and an unknown one is refused with the list", () => {
  const titles = ['VS Code', 'github-copilot', 'Claude', 'GEMINI_CLI'].map((typed) => requireClient(typed).title);
  assert.deepEqual(titles, ['VS Code', 'VS Code', 'Claude Code', 'Gemini CLI']);
  for (const typed of ['', 'constructor', 'zed'])
    assert.throws(() => requireClient(typed), { hint: /claude-code, codex/ });
});

test('every variable that the reference lists is kept, unless it does not apply to an MCP server', () => {
  const [read] = readFileSync(join(ROOT, 'docs/reference/environment.md'), 'utf8').split('## Variables that a skill');
  const names = read.match(/(?<=`)([A-Z]+(_[A-Z]+)+|TMPDIR|npm_config_\w+)(?=`)/g);
  const { values } = selectEnvironment(Object.fromEntries(names.map((name) => [name, '/a'])), []);
  // The state is passed as a flag, and the others belong to other commands.
  assert.deepEqual(
    names.filter((name) => !values[name]),
    ['SANDBOX_STATE', 'SANDBOX_TOKEN', 'SANDBOX_FLEET_KEY', 'SANDBOX_REDIS_PASSWORD', 'SANDBOX_MODEL_KEY'],
  );
});
