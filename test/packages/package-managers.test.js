/** Commands that use package managers, with real packages that only the command or the skill's files name. */
import assert from 'node:assert/strict';
import { test } from 'node:test';
import '../support/engine.js';
import { cli, folder } from '../support/sandbox.js';

const skill = folder({
  'SKILL.md': '---\nname: demo\ndescription: Converts.\n---',
  'package.json': '{"dependencies": {"ms": "^2"}}',
  'scripts/a.py': '# /// script\n# dependencies = ["six>=1.10"]\n# ///\nimport six; print(six.PY3)',
  'scripts/a.mjs': "import ms from 'ms'; console.log(ms('1s'))",
  'scripts/a.ts': "import ms from 'ms'; const text: string = '2s'; console.log(ms(text), 'Bun' in globalThis)",
});

for (const [command, printed] of Object.entries({
  'cd {baseDir} && npm install && node scripts/a.mjs': '1000',
  'uv run scripts/a.py': 'True',
  'npx -y bun scripts/a.ts': '2000 true',
  'npx tsx scripts/a.ts': '2000 false',
  'uvx --from cowsay==6.1 cowsay --version': '6.1',
})) {
  test(`\`${command}\` works as written, and its run makes no request`, async () => {
    const args = ['exec', skill, '--policy', 'standard', '--approve', 'install', '--command', command];
    const { error, meta } = (await cli(args)).json;
    assert.ifError(error);
    assert.deepEqual([meta.logs.stdout.trim(), meta.usage.requests, meta.files], [printed, 0, []]);
  });
}
