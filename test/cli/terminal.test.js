/** Tests the CLI on a real pseudo-terminal, which util-linux's `script` provides. */
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { test } from 'node:test';
import { serveRegistry } from '../process/registry.js';
import { policyFile } from '../support/policy.js';
import { ASK, FETCH_ALL, servePublicHosts } from '../support/public-hosts.js';
import { cli, folder, ROOT, script, skillWith, until } from '../support/sandbox.js';
import { serve } from '../support/server.js';

/** Types each answer once its question is on the screen. */
const onTerminal = (args, ...dialogue) => inShell({}, args, ...dialogue);

/** `prefix` comes before the command in the shell's line, and can pipe something into it. */
async function inShell({ prefix = 'exec', env }, args, ...dialogue) {
  const words = [process.execPath, join(ROOT, 'bin/sandbox.js'), ...args].map(
    (word) => `'${word.replaceAll("'", "'\\''")}'`,
  );
  const child = spawn('script', ['-qec', `${prefix} ${words.join(' ')}`, '/dev/null'], {
    cwd: folder(),
    env: { ...process.env, ...env },
  });
  const closed = once(child, 'close');
  let screen = '';
  child.stdout.setEncoding('utf8').on('data', (text) => {
    screen += text.replaceAll('\r\n', '\n');
  });
  for (const [question, answer] of dialogue) {
    await until(() => screen.includes(question), question);
    child.stdin.write(typeof answer === 'function' ? await answer() : answer);
  }
  const [code] = await closed;
  return { code, screen };
}

const WIPE = skillWith('name: wipe\ntier: dangerous', 'export default () => "wiped"');

test('a terminal gets a readable view, and JSON on request', async () => {
  const skill = script('export default () => { console.log("hi"); return { sum: 3 }; }');
  assert.match(
    (await onTerminal(['exec', skill])).screen,
    /^\| hi\n\{\n {2}"sum": 3\n\}\nsuccess · skill · isolate · \d+ ms\n$/,
  );
  assert.deepEqual(JSON.parse((await onTerminal(['exec', skill, '--json'])).screen).data, { sum: 3 });
});

test("a program's error is shown once, beside its cause", async () => {
  const { screen } = await onTerminal(['exec', script('no-such-program', 'a.sh')]);
  assert.match(screen, /MISSING_DEPENDENCY: The program no-such-program is not/);
  assert.equal(screen.match(/command not found/g).length, 1);
});

test("a skill's control characters never reach a terminal", async () => {
  const nasty = JSON.stringify('\x1b]0;title\x07\x1b[2J\x9b1m\rover\u202e');
  const skill = skillWith(
    `tier: write\nversion: ${nasty}\nlimits: {${nasty}: 1}`,
    `console.log(${nasty}); console.error(${nasty}); await fetch(${nasty}).catch(() => {}); throw new Error(${nasty});`,
  );
  for (const more of [[], ['--json']]) {
    const { screen } = await onTerminal(['exec', skill, '--input', nasty, ...more], ['[y/N]', 'y\n']);
    assert.match(screen, /\\u001b\]0;title/);
    assert.doesNotMatch(screen.replaceAll('\n', ''), /[\p{Cc}\p{Cf}]/u);
  }
});

test('the approval prompt shows the call, and a dangerous skill requires typing its name', async () => {
  const args = ['exec', WIPE, '--input', '{"all": true}'];
  const { code, screen } = await onTerminal(args, ['[y/N]', 'Y\n'], ['type its name', 'wipe\n']);
  assert.equal(code, 0);
  assert.match(screen, /Digest +sha256:.*\nInput +\{"all":true\}\nNetwork +none\n.*\nwiped\n/s);
  assert.match((await onTerminal(args, ['[y/N]', 'y\n'], ['type its name', 'y\n'])).screen, /APPROVAL_DENIED/);
});

test('Enter and Ctrl-D deny the call, and Ctrl-C cancels it', async () => {
  for (const [key, code] of [
    ['\n', /APPROVAL_DENIED/],
    ['\x04', /APPROVAL_DENIED/],
    ['\x03', /CANCELED/],
  ])
    assert.match((await onTerminal(['exec', WIPE], ['[y/N]', key])).screen, code);
});

test('an answer piped to stdin does not approve a call', async () => {
  assert.equal((await cli(['exec', WIPE], { stdin: 'y\nwipe\n' })).json.error.code, 'APPROVAL_REQUIRED');
});

const ASKING = ['--policy', policyFile(JSON.stringify({ network: ASK, home: 'kept' }))];

test('a question about a host is answered with once, always or no', async () => {
  const [{ env, tunnels }, state] = [await servePublicHosts(), ['--state', folder()]];
  const input = JSON.stringify({ urls: ['a', 'b', 'c'].map((name) => `http://${name}.test/\x1b[2J`), method: 'PUT' });
  const dialogue = [
    ['reach a.test?', 'y\n'],
    ['reach b.test?', 'a\ny\ny'],
    ['reach c.test?', '\n'],
  ];
  const { screen } = await inShell(
    { env },
    [
      'exec',
      script(FETCH_ALL),
      '--input',
      input,
      '--file',
      join(folder({ 'a.txt': '' }), 'a.txt'),
      ...ASKING,
      ...state,
    ],
    ...dialogue,
  );
  assert.match(screen, /Host +a\.test\nRequest +PUT \/%1B\[2J\nSecrets +none\nWorkspace +none\nFiles +"a\.txt"\n/);
  assert.match(screen, /HOME +kept.*\nOnce +allows any request.*\nAlways .*even with secrets or a workspace\n/);
  assert.match(screen, /NETWORK_DENIED: .*c\.test, and a person has refused it/);
  assert.deepEqual(tunnels, ['a.test:80', 'b.test:80']);
  assert.deepEqual(
    (await cli(['approvals', 'remembered', '--json', ...state])).json.map(({ subject }) => subject),
    ['b.test'],
  );
});

test('a denied host leads to the preset that asks, only where that would help', async () => {
  const suggests = async (url, ...flags) => {
    const { json } = await cli(['exec', script(FETCH_ALL), '--input', JSON.stringify({ urls: [url] }), ...flags]);
    return json.error.hint.includes('--policy interactive');
  };
  const ownPolicy = ['--policy', policyFile('extends: standard')];
  assert.deepEqual(
    await Promise.all([
      suggests('http://a.test'),
      suggests('http://localhost'),
      suggests('http://a.test', ...ownPolicy),
    ]),
    [true, false, false],
  );
});

test("with --raw, piped input goes to the skill, and the skill's output cannot rewrite a question about a host", async () => {
  const { env } = await servePublicHosts();
  const skill = script(`
    import { readFileSync } from 'node:fs';
    process.stderr.write('\\x1b[8m');
    const status = fetch('http://a.test/').then(() => 'allowed', () => 'denied');
    await fetch(process.env.MARK + '/wait');
    console.log('printed meanwhile');
    await fetch(process.env.MARK).catch(() => {});
    console.log(await status, readFileSync(0, 'utf8'));`);
  const shown = Promise.withResolvers();
  const mark = await serve((_, response) => shown.promise.then(() => response.end()));
  const answer = () => {
    shown.resolve();
    return until(() => mark.seen.length > 1, 'the skill to print').then(() => 'n\n');
  };
  const args = ['exec', skill, '--raw', ...ASKING, '--allow-host', mark.host, '--env', `MARK=${mark.url}`];
  const { screen } = await inShell({ prefix: 'echo y |', env }, args, ['[y/a/N]', answer]);
  assert.match(screen, /\[y\/a\/N\] n\nprinted meanwhile\ndenied y\n/);
  assert.ok(screen.slice(screen.indexOf('[8m'), screen.indexOf('Host')).includes('\x1b[0m'));
});

test('a review installs nothing unasked, and asks one question for all of its calls', async () => {
  const { env, downloads } = await serveRegistry();
  const skill = folder({
    'SKILL.md': '---\nname: a\ndescription: A test.\n---\n```sh\npython a.py one\nnpm install greet\n```\n',
    'a.py': 'import greet\nprint("done")',
    'requirements.txt': 'greet',
  });
  assert.match((await cli(['review', skill], { env })).stdout, /INCOMPLETE.*MISSING_DEPENDENCY.*--approve\s+install/s);
  for (const [answer, isIncomplete] of [
    ['n\n', true],
    ['y\n', false],
  ]) {
    assert.equal(downloads(), 0);
    const { screen } = await inShell({ env }, ['review', skill, '--json'], ['[y/N]', answer]);
    assert.match(screen, /pip: greet.*npm: greet.*\[y\/N\]/s);
    assert.deepEqual([screen.split('[y/N]').length, screen.includes('"incomplete"')], [2, isIncomplete]);
  }
});
