/** What a skill's scripts expect from their setup: a place in HOME, packages of their own, and a browser. */
import assert from 'node:assert/strict';
import { processTest } from '../support/engine.js';
import { folder, openSandbox } from '../support/sandbox.js';
import { serveRegistry } from './registry.js';

const browsers = JSON.stringify({ browsers: [{ name: 'chromium-headless-shell', revision: '7' }] });
const registry = await serveRegistry({
  npm: [
    {
      name: 'playwright-core',
      bin: { chromium: 'browser.js' },
      files: {
        'browsers.json': browsers,
        'browser.js': '#!/usr/bin/env node\nconsole.log("chromium", ...process.argv.slice(2))',
      },
    },
  ],
});
for (const [name, value] of Object.entries(registry.env)) {
  if (value === undefined) delete process.env[name];
  else process.env[name] = value;
}

async function open(files, rule) {
  const source = folder({ 'SKILL.md': '---\nname: demo\ndescription: A skill.\n---', ...files });
  const sandbox = await openSandbox({ policy: { skills: [{ source, install: 'allow', ...rule }] } });
  return async (command) => {
    const { error, meta } = await sandbox.exec(source, { command });
    assert.equal(error, null, error?.message);
    assert.deepEqual(meta.warnings, []);
    return meta.logs.stdout;
  };
}

processTest('a script finds its skill where an agent installs it, and a kept HOME holds its changes', async () => {
  const script = `from pathlib import Path
home = Path.home() / ".claude" / "skills" / "demo"
with open(home / "data/log.txt", "a") as log: log.write((home / "data/word.txt").read_text())
print((home / "data/log.txt").read_text())`;
  const files = { 'a.py': script, 'data/word.txt': 'w', 'data/log.txt': '>' };
  const [fresh, kept] = [await open(files), await open(files, { home: 'kept' })];
  assert.equal((await fresh('python a.py')) + (await fresh('python a.py; cat data/log.txt')), '>w\n>w\n>');
  assert.equal(await kept('python a.py'), '>w\n');
  assert.equal(await kept('python a.py'), '>ww\n');
  assert.equal(await (await open({ 'a.sh': 'ls -a ~ # ~/.claude/skills/other' }))('bash a.sh'), '.\n..\n');
});

processTest('a package that the skill carries is imported by its name, with its own dependencies', async () => {
  const run = await open({
    'scripts/package.json': JSON.stringify({ dependencies: { '@own/words': 'file:./vendor/words' } }),
    'scripts/vendor/words/package.json': JSON.stringify({ dependencies: { greet: '^1' } }),
    'scripts/vendor/words/index.js': 'exports.word = require("greet").word',
    'scripts/a.js': 'console.log(require("@own/words").word)',
  });
  assert.equal(await run('cd scripts && npm install && node a.js'), 'hello\n');
});

processTest("Playwright's downloaded browser is the sandbox's Chromium", async () => {
  const run = await open({ 'package.json': JSON.stringify({ dependencies: { 'playwright-core': '*' } }) });
  const program = '$PLAYWRIGHT_BROWSERS_PATH/chromium_headless_shell-7/chrome-linux/headless_shell';
  assert.equal(await run(`${program} --headless`), 'chromium --no-sandbox --headless\n');
});
