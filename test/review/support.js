import assert from 'node:assert/strict';
import { cli, folder } from '../support/sandbox.js';

/** Creates a skill's folder with `manifest` as the frontmatter of its SKILL.md. */
export const skillOf = (files, manifest = {}) =>
  folder({ 'SKILL.md': `---\n${JSON.stringify({ name: 'a', description: 'A test.', ...manifest })}\n---\n`, ...files });

/** Runs `sandbox review`, and returns its JSON report with the exit code added as `code`. */
export async function review(path, flags = [], options) {
  const done = await cli(['review', path, '--json', ...flags], options);
  assert.ok(done.code < 2 && done.stdout, done.stderr);
  return Object.assign(done.json, { code: done.code });
}

/** Returns "rule severity" for each observed finding above low. */
export const seen = ({ findings }) =>
  findings
    .filter(({ source, severity }) => source === 'observed' && severity !== 'low')
    .map(({ rule, severity }) => `${rule} ${severity}`);
