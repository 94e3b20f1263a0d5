import assert from 'node:assert/strict';
import { existsSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { pathToFileURL } from 'node:url';
import { parseJsonLines } from '../cli/support.js';
import { ECHO, skillsFolder } from '../support/catalog.js';
import { descendants, isRunning, workersOf } from '../support/processes.js';
import { cli, folder, script, startCli, until } from '../support/sandbox.js';
import { HANG, OLDER } from './support.js';

/** Starts the server without the SDK's client, which would silently skip a line that is not JSON. */
function startWithoutClient(skills) {
  const { child, done } = startCli(['mcp', '--skills', skillsFolder(skills)], { stdin: null });
  let output = '';
  child.stdout.on('data', (chunk) => {
    output += chunk;
  });
  const send = (message) => child.stdin.write(`${JSON.stringify({ jsonrpc: '2.0', ...message })}\n`);
  const clientInfo = { name: 'test', version: '1' };
  send({ id: 0, method: 'initialize', params: { protocolVersion: OLDER, capabilities: {}, clientInfo } });
  send({ method: 'notifications/initialized' });
  const call = (name) => send({ id: name, method: 'tools/call', params: { name, _meta: { progressToken: name } } });
  return { child, done, call, waitForOutput: (text) => until(() => output.includes(text)) };
}

test('stdout carries only JSON-RPC, whatever a skill prints or a client sends', async () => {
  const noisy = `export default () => { console.info('x'); process.stdout.write('{"jsonrpc":"2.0","id":"forged","result":{}}\\n'); console.error('y') }`;
  const { child, done, call, waitForOutput } = startWithoutClient({ noisy });
  child.stdin.write('not json\n');
  call('noisy');
  await waitForOutput('structuredContent');
  child.stdin.end();
  const messages = parseJsonLines((await done).stdout);
  assert.ok(messages.every(({ jsonrpc }) => jsonrpc === '2.0'));
  const ids = messages.flatMap(({ id }) => id ?? []);
  assert.deepEqual(ids, [0, 'noisy']);
});

for (const ending of ['the end of stdin', 'SIGTERM', 'SIGINT'])
  test(`${ending} cancels the running call, and leaves no worker`, async () => {
    const { child, done, call, waitForOutput } = startWithoutClient({ slow: HANG });
    call('slow');
    await waitForOutput('begun');
    const started = descendants(child.pid);
    assert.notDeepEqual(workersOf(child.pid), []);
    if (ending.startsWith('SIG')) child.kill(ending);
    else child.stdin.end();
    assert.partialDeepStrictEqual(await done, { code: 0, stderr: '' });
    await until(() => !started.some(isRunning));
    assert.equal((await cli(['executions', 'list', '--json'])).json[0].code, 'CANCELED');
  });

test('a --files directory that cannot be written to is an error at startup', async () => {
  const [home, state, beside] = [skillsFolder({ echo: ECHO }), folder(), folder({ file: '' })];
  symlinkSync(home, join(beside, 'link'));
  const start = (files) => cli(['mcp', '--skills', home, '--state', state, '--files', files]);
  for (const files of [join(home, 'out'), state, join(beside, 'link'), join(beside, 'file')]) {
    const { code, stdout, stderr } = await start(files);
    assert.deepEqual([code, stdout], [2, ''], files);
    assert.match(stderr, /Nothing could be saved/);
  }
  assert.equal((await start(join(beside, 'new'))).code, 0);
  assert.deepEqual([existsSync(join(beside, 'new')), existsSync(join(home, 'out'))], [true, false]);
});

test('an invalid flag is an error at startup', async () => {
  for (const flag of ['--max-tools=many', '--only=,', '--caller=', '--files=', '--policy=absent.yaml'])
    assert.partialDeepStrictEqual(await cli(['mcp', flag]), { code: 2, stdout: '' });
});

test('exec loads none of the SDK', async () => {
  const watcher = script(
    `import vm from 'node:vm';
    vm.Script = class extends vm.Script {
      constructor(source, options) {
        super(source, options);
        if (source.includes('notifications/initialized')) console.error('SDK');
      }
    };`,
    'watch.mjs',
  );
  const env = { NODE_OPTIONS: `--import=${pathToFileURL(watcher)}` };
  assert.match((await cli(['mcp'], { env })).stderr, /SDK/);
  assert.partialDeepStrictEqual(await cli(['exec', script(ECHO)], { env }), { code: 0, stderr: '' });
});
