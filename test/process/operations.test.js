/** The operator's commands that run a skill by themselves work for a skill that needs a process. */
import assert from 'node:assert/strict';
import { test } from 'node:test';
import '../support/engine.js';
import { policyFile } from '../support/policy.js';
import { cli, folder } from '../support/sandbox.js';

const skill = folder({
  'skill.yaml': 'name: invert\ndescription: Inverts a number.\nparameters: {n: {type: integer}}',
  'main.py': 'import json, sys; print(1 / json.load(sys.stdin)["n"])',
  'examples/two.json': '{"n": 2}',
  'examples/two.expected.json': '{"status": "success", "data": 0.5}',
});

test("sandbox test runs a Python skill's examples", async () => {
  assert.match((await cli(['test', skill])).stdout, /1 passed, 0 failed/);
});

test('a health probe runs a Python skill, and reports how it ended', async () => {
  const probe = (n) =>
    cli(['probe', '--skills', skill, '--policy', policyFile(`health: {every: 1h, input: {n: ${n}}}`)]);
  const [healthy, failing] = [await probe(1), await probe(0)];
  assert.deepEqual([healthy.code, failing.code], [0, 1]);
  assert.match(failing.stdout, /invert.*SKILL_ERROR/);
});
