import assert from 'node:assert/strict';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { containerTest } from '../support/engine.js';
import { cli, ROOT } from '../support/sandbox.js';

/** The examples that need a container engine. */
const IN_CONTAINER = ['csv-group-report'];

const readJson = (path) => JSON.parse(readFileSync(path, 'utf8'));

for (const name of readdirSync(join(ROOT, 'skills'))) {
  const skill = join(ROOT, 'skills', name);
  const examples = join(skill, 'examples');
  const entries = readdirSync(examples);
  const inputs = entries.filter((entry) => /(?<!\.expected)\.json$/.test(entry));
  const files = entries
    .filter((entry) => !entry.endsWith('.json'))
    .flatMap((entry) => ['--file', join(examples, entry)]);

  const exampleTest = IN_CONTAINER.includes(name) ? containerTest : test;

  describe(name, () => {
    test('has an example', () => assert.notDeepEqual(inputs, []));

    for (const input of inputs) {
      exampleTest(`${input} gives its expected envelope under strict, with no warning`, async () => {
        const { json } = await cli(['exec', skill, '--input', `@${join(examples, input)}`, ...files]);
        assert.partialDeepStrictEqual(json, readJson(join(examples, input.replace(/json$/, 'expected.json'))));
        assert.deepEqual(json.meta.warnings, []);
      });
    }
  });
}
