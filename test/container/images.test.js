/** How a container's engine and image are found, and how a failure to find them is reported. */
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { finished } from 'node:stream/promises';
import { test } from 'node:test';
import { containerTest, docker, ENGINE, processTest } from '../support/engine.js';
import { policyFile } from '../support/policy.js';
import { cli, folder, openSandbox, script, skillWith } from '../support/sandbox.js';

const HELLO = script('cat /extra 2>/dev/null || echo hi', 'a.sh');

/** A build runs on the engine's default runtime, and the tests' gVisor has no network. */
const aptTest = (name, body) =>
  containerTest(name, (t) => (ENGINE === 'gvisor' ? t.skip('the build needs a network') : body(t)));

async function extend(tag, lines) {
  const context = folder({ Dockerfile: `FROM skill-sandbox:1\n${lines}` });
  await finished((await docker.buildImage({ context, src: ['Dockerfile'] }, { t: tag, networkmode: 'none' })).resume());
  return ['--policy', policyFile(`container: {image: ${tag}}`)];
}

test('with no engine and no bubblewrap, a call says why it needs one of them and how to get each', async () => {
  const env = { DOCKER_HOST: `unix://${folder()}/none.sock`, PATH: folder(), XDG_CACHE_HOME: folder() };
  const { code, json } = await cli(['exec', script('require("child_process")')], { env });
  assert.deepEqual([code, json.error.code, json.meta.backend], [1, 'BACKEND_UNAVAILABLE', 'native']);
  assert.match(
    json.error.message,
    /because skill\.js imports child_process.*no Docker engine answers\. bubblewrap is not installed/,
  );
  assert.match(json.error.hint, / bubblewrap`.*--backend isolate.*DOCKER_HOST/);
  const { findings } = (await cli(['doctor', '--json'], { env })).json;
  assert.deepEqual(
    findings.filter(({ name }) => /^(container|native)$/.test(name)).map(({ name, state }) => `${name} ${state}`),
    ['container missing', 'native missing'],
  );
});

processTest('policy explain says where a call would run, and why', async (backend) => {
  const choice = async (...args) =>
    Object.values((await cli(['policy', 'explain', '--json', ...args])).json.backend).join(': ');
  assert.match(await choice(script('', 'a.py')), new RegExp(`^${backend}: a.py is Python`));
  assert.match(await choice(script(''), '--command', 'ls'), new RegExp(`^${backend}: the call is a shell command`));
  assert.match(await choice(script('import "node:net"')), new RegExp(`^${backend}: skill.js imports net`));
  assert.match(await choice(script('import "node:fs"')), /^isolate/);
  assert.match(
    await choice(folder({ 'package.json': '{"dependencies": {"zod": "*"}}', 'index.js': 'require("zod")' })),
    new RegExp(`^${backend}: .*zod`),
  );
});

test('a model may run only the entry of a skill that has one, unless the policy allows commands', async () => {
  const skill = skillWith('', 'export default () => 1');
  const codeUnder = async (policy) =>
    (await (await openSandbox({ policy })).exec(skill, { command: 'id', forAgent: true })).error?.code;
  assert.equal(await codeUnder({ tier: 'write' }), 'PERMISSION_DENIED');
  assert.notEqual(await codeUnder({ tier: 'write', commands: 'allow' }), 'PERMISSION_DENIED');
});

containerTest('doctor finds the engine and the image', async () => {
  const { findings } = (await cli(['doctor', '--json'])).json;
  assert.deepEqual(
    findings.slice(-6, -1).map(({ name, state }) => `${name} ${state}`),
    ['container ok', 'image ok', 'native ok', 'python ok', 'overlay ok'],
  );
});

containerTest("an operator's extension of the image is used as it is", async () => {
  const flags = await extend('extended', 'RUN echo more > /extra\nENTRYPOINT ["false"]');
  const { json, stderr } = await cli(['exec', HELLO, ...flags]);
  assert.deepEqual([json.data, stderr], ['more\n', '']);
});

containerTest(
  'an image from another release gets the current agent on its first call, with progress on stderr',
  async () => {
    const flags = await extend(
      'older',
      'RUN echo old > /extra; rm /opt/skill-sandbox/agent.js\nLABEL skill-sandbox.runtime=old',
    );
    const [first, second] = [await cli(['exec', HELLO, ...flags]), await cli(['exec', HELLO, ...flags])];
    assert.deepEqual([first.json.data, second.json.data, second.stderr], ['old\n', 'old\n', '']);
    assert.match(first.stderr, /^Building the image/);
  },
);

containerTest(
  'a call fails before it runs if the image or the runtime is missing, or the image has a volume',
  async () => {
    const cases = [
      [['--policy', policyFile('container: {image: nonesuch}')], /has no image nonesuch/],
      [['--policy', policyFile('container: {runtime: nonesuch}')], /runtime.*nonesuch/i],
      [await extend('with-volume', 'VOLUME /data'), /VOLUME/],
    ];
    for (const [flags, message] of cases) {
      const { error } = (await cli(['exec', HELLO, ...flags])).json;
      assert.equal(error.code, 'BACKEND_UNAVAILABLE');
      assert.match(error.message, message);
    }
  },
);

test('dependencies.apt takes only package names, and a rule that selects by name cannot set it', async () => {
  const load = (policy) => openSandbox({ policy });
  await load({ dependencies: { apt: ['g++', 'lua5.4', '7zip', 'libimage-exiftool-perl'] } });
  for (const name of [
    '',
    '-oDebug::x=1',
    'a b',
    'jq;id',
    '$(id)',
    'jq\nbc',
    'git-',
    'jq=1.6',
    './a.deb',
    'lib*',
    '~i',
    'JQ',
  ])
    await assert.rejects(
      load({ dependencies: { apt: [name] } }),
      { code: 'INVALID_POLICY', message: /apt\[0\]/ },
      name,
    );
  await assert.rejects(load({ skills: [{ match: 'pdf', dependencies: { apt: ['bc'] } }] }), /by name alone/);
});

containerTest('the default image has uv, and no Python package beyond the tools that install them', async () => {
  const list = 'import importlib.metadata as m; print(*sorted(d.name for d in m.distributions()))';
  const { json } = await cli(['exec', script(`/usr/local/bin/uv --version; python3 -c '${list}'`, 'a.sh')]);
  assert.match(json.data, /^uv \d.*\npip setuptools wheel\n$/);
});

aptTest('concurrent first calls share one build of dependencies.apt, and later calls build nothing', async (t) => {
  const skill = script('echo 6*7 | bc', 'a.sh');
  const written = t.mock.method(process.stderr, 'write', () => true);
  const sandbox = await openSandbox({ policy: { dependencies: { apt: ['bc', 'jq'] } } });
  const results = await Promise.all([sandbox.exec(skill), sandbox.exec(skill)]);
  const builds = written.mock.calls.filter((call) => call.arguments[0].startsWith('Building the image'));
  assert.deepEqual([results.map(({ data }) => data), builds.length], [[42, 42], 1]);

  const later = await cli(['exec', skill, '--policy', policyFile('dependencies: {apt: [jq, bc, bc]}')]);
  assert.deepEqual([later.json.data, later.stderr], [42, '']);
  assert.equal((await cli(['exec', skill])).json.error.code, 'MISSING_DEPENDENCY');
});

aptTest('prepare builds the image of dependencies.apt for a skill that has only instructions', async () => {
  const flags = [folder({ 'SKILL.md': '---\nname: a\n---' }), '--policy', policyFile('dependencies: {apt: [dc]}')];
  assert.deepEqual((await cli(['prepare', ...flags, '--json'])).json.warnings, []);
  const { json, stderr } = await cli(['exec', ...flags, '--command', 'dc -e 6p']);
  assert.deepEqual([json.data, stderr], [6, '']);
});

aptTest('a name that apt does not know fails the call, even if it would match as a pattern', async () => {
  const { error } = (await cli(['exec', HELLO, '--policy', policyFile('dependencies: {apt: [bc, hel.o]}')])).json;
  assert.equal(error.code, 'INVALID_POLICY');
  assert.match(error.message, /dependencies\.apt.*Unable to locate package hel\.o/);
});

containerTest('an engine over TCP works, and nothing grants a skill its port', async () => {
  const relay = createServer({ allowHalfOpen: true }, (client) => {
    const engine = connect({ path: process.env.DOCKER_HOST.slice('unix://'.length), allowHalfOpen: true });
    client
      .on('error', () => engine.destroy())
      .pipe(engine.on('error', () => client.destroy()))
      .pipe(client);
  });
  await once(relay.listen(0, '127.0.0.1').unref(), 'listening');
  const { port } = relay.address();
  const skill = script(`curl -s http://127.0.0.1:${port}/_ping; curl -s http://localhost:${port}/_ping`, 'a.sh');
  const { json } = await cli(['exec', skill, '--allow-host', '127.0.0.1:*,localhost:*'], {
    env: { DOCKER_HOST: `tcp://127.0.0.1:${port}` },
  });
  assert.equal(json.data.match(/own Docker engine/g).length, 2);
});
