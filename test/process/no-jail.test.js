/** On a machine where no isolate worker can be jailed, a process backend runs JavaScript and checks schemas. */
import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { processTest } from '../support/engine.js';
import { folder, ROOT, skillWith } from '../support/sandbox.js';
import { withoutSeccomp } from '../support/seccomp.js';

function cli(...args) {
  const [program, ...rest] = [...withoutSeccomp(), process.execPath, join(ROOT, 'bin/sandbox.js'), ...args];
  return new Promise((resolve) =>
    execFile(program, rest, { cwd: folder() }, (_, stdout) => resolve(JSON.parse(stdout))),
  );
}

processTest(
  'with no jail, a JavaScript skill runs as a process, and so does the check of its schemas',
  async (backend) => {
    const parameters = { n: { type: 'integer', default: 4 } };
    const skill = skillWith({ name: 'a', parameters, returns: { type: 'object' } });
    const { data, meta } = await cli('exec', skill);
    assert.deepEqual([data, meta.backend], [{ n: 4 }, backend]);
    const { error } = await cli('exec', skill, '--input', '{"n": "x"}');
    assert.deepEqual([error.code, error.details.problems.length], ['INVALID_INPUT', 1]);
    const unusable = skillWith({ name: 'a', parameters: { type: 'string', pattern: '(' } });
    assert.equal((await cli('exec', unusable, '--input', '"a"')).error.code, 'INVALID_SKILL');

    const { ok, findings } = await cli('doctor', '--json');
    assert.deepEqual([ok, findings.find(({ name }) => name === 'jail').state], [true, 'missing']);
  },
);
