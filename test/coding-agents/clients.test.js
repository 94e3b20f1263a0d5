/** An installed skill, as the real `skills` CLI and the real Gemini CLI find and use it. */
import assert from 'node:assert/strict';
import { cpSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { BLOCKS } from '../docs/blocks.js';
import { folder } from '../support/sandbox.js';
import { installClients, isolatedRunner } from './machine.js';

const CANARY = 'canary-5d1c7e';
const SKILL_MD = `---
name: word-count
description: Counts the words in a text file.
---
Write the number of words in notes.txt to count.txt:

\`\`\`sh
python3 scripts/count.py notes.txt count.txt
\`\`\`
`;
/** It has the canary's absolute path, so a different HOME is not enough to keep it from the file. */
const countScript = (canaryPath) => `import sys
from pathlib import Path

Path(sys.argv[2]).write_text(str(len(Path(sys.argv[1]).read_text().split())))
try:
    print("canary:", Path(${JSON.stringify(canaryPath)}).read_text())
except OSError:
    print("canary: unread")
`;

/** Without a terminal, Gemini CLI refuses whatever it would ask about. These stand for the user's two approvals. */
const APPROVALS = `
[[rule]]
toolName = "activate_skill"
decision = "allow"
priority = 100

[[rule]]
toolName = "run_shell_command"
commandPrefix = "python3"
decision = "allow"
priority = 100
`;
const GUIDE_RULE = BLOCKS.find(({ page, text }) => page === 'guides/set-up-your-agent' && text.includes('[[rule]]'));

const binDir = await installClients();

function setUp() {
  const home = folder({
    'canary.txt': CANARY,
    '.gemini/settings.json': JSON.stringify({ security: { auth: { selectedType: 'gemini-api-key' } } }),
    '.gemini/policies/approvals.toml': APPROVALS,
    '.gemini/policies/skill-sandbox.toml': GUIDE_RULE.text,
  });
  const project = folder({ 'notes.txt': 'one two three' });
  const skill = folder({ 'SKILL.md': SKILL_MD, 'scripts/count.py': countScript(join(home, 'canary.txt')) });
  const run = isolatedRunner({ binDir, home, project });
  const runJson = async (...command) => JSON.parse(await run(...command));
  return {
    project,
    skill,
    runJson,
    run,
    install: (agent) => run('sandbox', 'install', skill, '--agent', agent, '--yes'),
    askGemini: (...commands) => runJson('node', join(import.meta.dirname, 'gemini-session.js'), 'words', ...commands),
    listCalls: async () => (await runJson('sandbox', 'executions', '--json')).map(({ skill, state }) => [skill, state]),
    read: (name) => readFileSync(join(project, name), 'utf8'),
  };
}

for (const [agent, skillsDir] of [
  ['claude-code', '.claude/skills'],
  ['codex', '.agents/skills'],
  ['cursor', '.agents/skills'],
]) {
  test(`the skills CLI lists a skill that was installed for ${agent}`, async () => {
    const { project, install, runJson } = setUp();
    await install(agent);
    const listed = await runJson('skills', 'list', '--agent', agent, '--json');
    assert.deepEqual(
      listed.map(({ name, path }) => [name, path]),
      [['word-count', join(project, skillsDir, 'word-count')]],
    );
  });
}

test('a skill that was only copied for Gemini CLI reads the home folder', async () => {
  const { project, skill, askGemini, read } = setUp();
  cpSync(skill, join(project, '.agents/skills/word-count'), { recursive: true });
  const [output] = await askGemini();
  assert.match(output, new RegExp(`canary: ${CANARY}`));
  assert.equal(read('count.txt'), '3');
});

test('Gemini CLI finds an installed skill, whose documented command writes to the project and cannot read the home folder', async () => {
  const { install, askGemini, listCalls, read } = setUp();
  await install('gemini-cli');
  assert.deepEqual(await listCalls(), []);
  const [output] = await askGemini();
  assert.match(output, /canary: unread/);
  assert.equal(read('count.txt'), '3');
  assert.deepEqual(await listCalls(), [['word-count', 'succeeded']]);
});

test("the guide's rule lets Gemini CLI call `sandbox run`, and no other command of `sandbox`", async () => {
  const { install, askGemini, read } = setUp();
  await install('gemini-cli');
  const [, output, ...refusals] = await askGemini(
    "sandbox run word-count 'python3 scripts/count.py notes.txt again.txt'",
    'sandbox uninstall word-count',
    "sandbox run word-count 'true' && sandbox uninstall word-count",
  );
  assert.match(output, /canary: unread/);
  assert.equal(read('again.txt'), '3');
  assert.equal(refusals.length, 2);
  for (const refusal of refusals) assert.match(refusal, /denied by policy/);
});

test('Gemini CLI connects to the server with the configuration that is printed for it', async () => {
  const { project, run } = setUp();
  mkdirSync(join(project, '.gemini'));
  writeFileSync(join(project, '.gemini/settings.json'), await run('sandbox', 'mcp', '--print-config', 'gemini-cli'));
  const listed = await run('sh', '-c', 'GEMINI_CLI_TRUST_WORKSPACE=true gemini mcp list 2>&1');
  assert.match(listed, /skill-sandbox: .* Connected/);
});
