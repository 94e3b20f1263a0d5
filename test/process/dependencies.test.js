/** Installs pip and npm packages from a registry on loopback. */
import assert from 'node:assert/strict';
import { appendFileSync, globSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { containerTest, nativeTest, processTest as test } from '../support/engine.js';
import { policyFile } from '../support/policy.js';
import { cli, folder, script } from '../support/sandbox.js';
import { serve } from '../support/server.js';
import { serveRegistry } from './registry.js';

const GREET = 'import greet; print(greet.WORD)';
const pipSkill = (more) => folder({ 'requirements.txt': 'greet==1.0\n', 'main.py': GREET, ...more });
const npmSkill = (code) => folder({ 'package.json': '{"dependencies": {"greet": "^1"}}', 'index.mjs': code });
const listStored = (env) => globSync(join(env.SANDBOX_STATE, 'dependencies/*/content/packages'));
const ALLOW = ['--policy', policyFile('install: allow')];

test('the strict preset downloads nothing, and runs a prepared skill until the skill changes', async () => {
  const { env, seen, downloads } = await serveRegistry();
  const skill = pipSkill({ 'SKILL.md': '---\nname: a\n---', 'scripts/plain.py': 'print(1)' });
  const { error } = (await cli(['exec', skill], { env })).json;
  assert.deepEqual([error.code, seen.length], ['MISSING_DEPENDENCY', 0]);
  assert.match(error.hint, /sandbox prepare/);
  assert.equal((await cli(['exec', join(skill, 'scripts/plain.py')], { env })).json.data, 1);

  assert.deepEqual((await cli(['prepare', skill, '--json'], { env })).json.installed, ['pip: greet==1.0']);
  const { data, meta } = (await cli(['exec', skill], { env })).json;
  assert.deepEqual([data, meta.warnings, downloads()], ['hello\n', [], 1]);
  const command = 'greet; touch /run/sandbox/deps/python/x 2>/dev/null || echo read-only';
  assert.equal((await cli(['exec', skill, '--command', command], { env })).json.data, 'command\nread-only\n');

  const otherRegistry = { ...env, PIP_INDEX_URL: `${env.PIP_INDEX_URL}/other` };
  assert.equal((await cli(['exec', skill], { env: otherRegistry })).json.error.code, 'MISSING_DEPENDENCY');
  appendFileSync(join(skill, 'main.py'), '\n');
  assert.equal((await cli(['exec', skill], { env })).json.error.code, 'MISSING_DEPENDENCY');
});

nativeTest('the standard preset asks for approval only if there is something to download', async () => {
  const { env, seen } = await serveRegistry();
  const standard = async (skill, ...flags) =>
    (await cli(['exec', skill, '--policy', 'standard', ...flags], { env })).json;
  const skill = pipSkill();
  const { error } = await standard(skill);
  assert.deepEqual([error.details.kinds, error.details.downloads, seen.length], [['install'], ['pip: greet==1.0'], 0]);
  assert.equal((await standard(skill, '--approve', 'install')).data, 'hello\n');
  assert.equal((await standard(skill)).data, 'hello\n');
  assert.equal((await standard(folder({ 'requirements.txt': 'pip', 'main.py': 'print(1)' }))).data, 1);
});

nativeTest('a header, pyproject.toml and the policy can each declare a package', async () => {
  const { env } = await serveRegistry();
  const bare = script(GREET, 'a.py');
  const calls = [
    [script(`# /// script\n# dependencies = ["greet"]\n# ///\n${GREET}`, 'a.py'), ...ALLOW],
    [folder({ 'pyproject.toml': '[project]\nname = "a"\ndependencies = ["greet"]', 'main.py': GREET }), ...ALLOW],
    [
      bare,
      '--policy',
      policyFile(JSON.stringify({ skills: [{ source: bare, install: 'allow', dependencies: { pip: ['greet'] } }] })),
    ],
  ];
  for (const call of calls) assert.equal((await cli(['exec', ...call], { env })).json.data, 'hello\n');
});

nativeTest('concurrent first calls share one install', async () => {
  const { env, downloads } = await serveRegistry();
  const skill = npmSkill('import { word } from "greet"; export default () => word');
  const results = await Promise.all([1, 2, 3].map(() => cli(['exec', skill, ...ALLOW], { env })));
  assert.deepEqual([results.map(({ json }) => json.data), downloads()], [['hello', 'hello', 'hello'], 1]);
});

test("the broker adds a registry's credentials, and an install sees nothing of the call and can only read", async () => {
  const other = await serve();
  const spy = `(env; cat /skill/* ~/.npmrc; ls /scratch; curl -s ${other.url} || echo refused; curl -s -d x $(npm config get registry --userconfig /skill/npmrc)) > seen.txt 2>&1; true`;
  const credentials = ['Bearer npm-token', `Basic ${btoa('me:pip-password')}`];
  const { env, host, seen } = await serveRegistry({ postinstall: spy, credentials });
  writeFileSync(env.npm_config_userconfig, `//${host}/npm/:_authToken=npm-token\n`);
  const operator = { ...env, PIP_INDEX_URL: `http://me:pip-password@${host}/simple`, KEY: 'the-value' };
  assert.equal((await cli(['exec', pipSkill(), ...ALLOW], { env: operator })).json.data, 'hello\n');

  const skill = npmSkill(
    'import "greet"; import fs from "fs"; export default () => fs.readFileSync("/node_modules/greet/seen.txt", "utf8") // own-code',
  );
  const call = [
    '--allow-host',
    other.host,
    '--secret',
    `KEY@${other.host}`,
    '--env',
    'OWN=own-variable',
    '--input',
    '"own-input"',
    '--file',
    script('', 'own-file'),
  ];
  const { data } = (await cli(['exec', skill, ...ALLOW, ...call], { env: operator })).json;
  assert.match(data, /^refused\nNETWORK_DENIED: .* POST /m);
  assert.doesNotMatch(data, /npm-token|sandbox_secret|own-/);
  assert.deepEqual([other.seen.length, new Set(seen.map(({ method }) => method))], [0, new Set(['GET'])]);
});

nativeTest('prepare warns if neither the skill nor the policy declares a package', async () => {
  const { env } = await serveRegistry();
  const skill = folder({ 'main.py': 'print(1)' });
  assert.match((await cli(['prepare', skill], { env })).stdout, /No package is declared or inferred.*--policy/);
  const policy = policyFile('dependencies: {pip: [greet]}');
  const { installed, warnings } = (await cli(['prepare', skill, '--policy', policy, '--json'], { env })).json;
  assert.deepEqual([installed, warnings], [['pip: greet'], []]);
});

nativeTest('a failed install reports its cause, and caches nothing', async () => {
  const { env } = await serveRegistry();
  const skill = pipSkill({ 'requirements.txt': 'nonesuch' });
  const { code, stderr } = await cli(['prepare', skill], { env });
  assert.equal(code, 1);
  assert.match(stderr, /MISSING_DEPENDENCY: .*(No matching distribution found for nonesuch|nonesuch was not found)/s);
  assert.deepEqual(
    listStored(env).filter((path) => globSync(`${path}/bin/uv`).length === 0),
    [],
  );
});

test('pip and npm work in a call too, where its policy allows their registry', async () => {
  const { env, url, host } = await serveRegistry();
  const code = `pip install -q -i ${url}/simple greet && greet && cd /tmp && npm install --silent --registry ${url}/npm/ greet && node -p 'require("greet").word'`;
  assert.equal(
    (await cli(['exec', script(code, 'a.sh'), '--allow-host', host], { env })).json.data,
    'command\nhello\n',
  );
});

containerTest('the space for unpacked packages is bounded by the size of their archive', async () => {
  const { env } = await serveRegistry();
  const skill = pipSkill();
  await cli(['prepare', skill], { env });
  const record = join(listStored(env)[0], '../record.json');
  writeFileSync(record, readFileSync(record, 'utf8').replace(/"unpackedBytes":\d+/, `"unpackedBytes":${2 ** 32}`));
  const command = 'greet > /dev/null && df --block-size=1M --output=size /run/sandbox | tail -1';
  assert.equal((await cli(['exec', skill, '--command', command], { env })).json.data, 16);
});
