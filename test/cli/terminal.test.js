/** Tests the CLI on a real pseudo-terminal, which util-linux's `script` provides. */
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { test } from 'node:test';
import { cli, folder, ROOT, script, skillWith, until } from '../support/sandbox.js';

/** Types each answer once its question is on the screen. */
async function onTerminal(args, ...dialogue) {
  const words = [process.execPath, join(ROOT, 'bin/sandbox.js'), ...args].map(
    (word) => `'${word.replaceAll("'", "'\\''")}'`,
  );
  const child = spawn('script', ['-qec', `exec ${words.join(' ')}`, '/dev/null'], { cwd: folder() });
  const closed = once(child, 'close');
  let screen = '';
  child.stdout.setEncoding('utf8').on('data', (text) => {
    screen += text.replaceAll('\r\n', '\n');
  });
  for (const [question, answer] of dialogue) {
    await until(() => screen.includes(question), question);
    child.stdin.write(answer);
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
