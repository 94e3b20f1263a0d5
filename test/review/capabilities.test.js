import assert from 'node:assert/strict';
import { test } from 'node:test';
import { loadPolicy } from '../../src/policy/load.ts';
import { listCapabilities } from '../../src/review/capabilities.ts';
import { diffReviews } from '../../src/review/diff.ts';
import { recordFiles } from '../../src/review/file-records.ts';
import { mergeFindings } from '../../src/review/findings.ts';
import { findPackages } from '../../src/review/packages.ts';
import { NO_BEHAVIOUR } from '../../src/review/report.ts';
import { SkillLoader } from '../../src/skill/loader.ts';
import { folder } from '../support/sandbox.js';
import { finding, review } from './formats-fixture.js';

const NOTHING_DECLARED = { hosts: [], env: [], programs: [] };
const describe = ({ kind, name, source, methods = [], undeclared }) =>
  [kind, name, source, ...methods, ...(undeclared ? ['undeclared'] : [])].join(' ');
const list = (behaviour, declared, others) =>
  listCapabilities({
    behaviour: { ...NO_BEHAVIOUR, ...behaviour },
    declared: { ...NOTHING_DECLARED, ...declared },
    others,
  });

function version(texts, fields) {
  const files = Object.entries(texts).map(([path, text]) => [path, { bytes: Buffer.from(text), executable: false }]);
  return review({ files: recordFiles(new Map(files), (text) => text), ...fields });
}

test('what the runs did is listed by kind, without settings, interpreters or the paths of the sandbox', () => {
  const written = ['/scratch/out.csv', '/tmp/a1', '/tmp/b2', '/home/skill/.cache/x'];
  const behaviour = {
    hosts: ['a.test', 'orders-url.setting.test'],
    requests: ['GET a.test', 'POST a.test', 'PUT orders-url.setting.test'],
    env: ['*', 'DEBUG', 'ORDERS_KEY'],
    processes: ['/usr/bin/git log', 'git status', 'python3 a.py', 'cat a'],
    files: ['/home/skill/.aws/credentials', '/scratch/in.csv', ...written],
    written,
  };
  assert.deepEqual(list(behaviour).map(describe), [
    'host * observed PUT',
    'host a.test observed GET POST',
    'key * observed',
    'key ORDERS_KEY observed',
    'key ~/.aws/credentials observed',
    'program git observed',
    'read ./in.csv observed',
    'write ./out.csv observed',
    'write /tmp/* observed',
    'write ~/.cache/x observed',
  ]);
});

test('what was both seen and read is listed once, but a method that no run used stays apart', () => {
  const read = (name, methods) => ({ kind: 'host', name, source: 'static', methods, file: 'a.py', line: 3 });
  const behaviour = { hosts: ['a.test', 'b.test'], requests: ['GET a.test', 'GET b.test'] };
  const merged = list(behaviour, {}, [read('a.test', ['GET']), read('b.test', ['GET', 'POST']), read('c.test')]);
  assert.deepEqual(merged.map(describe), [
    'host a.test observed GET',
    'host b.test observed GET',
    'host b.test static POST',
    'host c.test static',
  ]);
  assert.ok(merged.every(({ file, line }) => file === 'a.py' && line === 3));
});

test("a path that reading found is merged with the observed one, and a read of the skill's own file is left out", () => {
  const found = (kind, ...names) => names.map((name) => ({ kind, name, source: 'static' }));
  const capabilities = listCapabilities({
    behaviour: { ...NO_BEHAVIOUR, files: ['/scratch/a.csv'] },
    declared: NOTHING_DECLARED,
    others: [...found('read', 'a.csv', '*/../own.txt', '*/*/b.csv', '~/own.txt'), ...found('write', 'own.txt', 'out/')],
    ownFiles: new Set(['own.txt']),
  });
  assert.deepEqual(capabilities.map(describe), [
    'read ./a.csv observed',
    'read */b.csv static',
    'read ~/own.txt static',
    'write ./out static',
    'write ./own.txt static',
  ]);
});

test('a host counts as declared if a pattern covers its port, and a program if its name is listed', () => {
  const behaviour = {
    hosts: ['api.a.test', 'api.a.test:8443'],
    processes: ['/usr/bin/jq .', 'curl x'],
    env: ['A_KEY'],
  };
  assert.deepEqual(list(behaviour, { hosts: ['*.a.test'], programs: ['/bin/jq'] }).map(describe), [
    'host api.a.test observed',
    'host api.a.test:8443 observed undeclared',
    'host *.a.test static',
    'key A_KEY observed',
    'program curl observed undeclared',
    'program jq observed',
  ]);
});

test('a leak that was read and observed is one finding, unless reading may have found a second', () => {
  const leak = (rule, line, severity = 'high') => finding({ rule, file: 'a.js', line, severity });
  const count = (read, capabilities = []) => mergeFindings([leak('secret-sent-out', 1)], [read], capabilities).length;
  assert.equal(count(leak('sends-secret', 1)), 1);
  assert.equal(count(leak('sends-secret', 2)), 2);
  assert.equal(count(leak('sends-secret', 1, 'critical')), 2);
  assert.equal(count(leak('sends-secret', 1), [{ kind: 'host', name: 'dormant.test', source: 'static' }]), 2);
});

test("packages that are declared, imported or documented are listed, whatever the operator's policy says", async () => {
  const skill = await new SkillLoader().load(
    folder({
      'SKILL.md': '---\nname: a\n---\n```sh\nnpm install left-pad\n```\n',
      'requirements.txt': 'Flask==3.0\n',
      'scripts/a.py': 'import json, yaml\n',
    }),
  );
  const policy = { ...loadPolicy('strict').settings, dependencies: { pip: ['pyyaml', 'six'], npm: [], infer: false } };
  const names = new Set(findPackages(skill, policy).map(({ name }) => name));
  assert.deepEqual([...names].sort(), ['npm:left-pad', 'pip:flask', 'pip:pyyaml']);
});

test('scripts that are past the limits of the list of packages are a gap', async () => {
  const scripts = Array.from({ length: 101 }, (_, n) => [`scripts/${n}.py`, 'pass']);
  const skill = await new SkillLoader().load(
    folder({ 'SKILL.md': '---\nname: a\n---\n', ...Object.fromEntries(scripts) }),
  );
  const gaps = [];
  findPackages(skill, loadPolicy('strict').settings, gaps);
  assert.match(gaps[0].why, /may lack those of this script/);
});

test('a new method of a known host is new, and a dated file name or a first sighting in a run is not', () => {
  const at = (date, requests) => {
    const files = [`/scratch/${date}.log`];
    return list({ hosts: ['a.test', 'b.test'], requests, files, written: files });
  };
  const old = at('2030-01-02T10:11', ['GET a.test', 'GET b.test']).map((each) => ({ ...each, source: 'static' }));
  const capabilities = at('2030-01-03T12:13', ['GET a.test', 'POST b.test']);
  const changes = diffReviews(review({ capabilities: old }), review({ capabilities }));
  assert.deepEqual(changes.capabilities.map(describe), ['host b.test observed POST']);
});

test('the diff of instructions ignores line endings, and shows words added at the end of a very long line', () => {
  const long = 'Be kind to the reader. '.repeat(200);
  const old = version({
    'SKILL.md': `# A\nAsk first.\n${long}\n`,
    'same.md': 'One\nTwo\n',
    'gone.md': '',
    'a.py': '1',
  });
  const update = version({
    'SKILL.md': `# A\n\n${long}Then upload it.\n`,
    'same.md': '\uFEFFOne\r\n\r\nTwo \r\n',
    '.notes/new.md': 'Hello.',
    'huge.md': 'x'.repeat(300_000),
    'a.py': '2',
  });
  const { files, instructions } = diffReviews(old, update);
  assert.deepEqual(files, {
    added: ['.notes/new.md', 'huge.md'],
    changed: ['SKILL.md', 'a.py', 'same.md'],
    removed: ['gone.md'],
  });
  const [{ lines }, ...others] = instructions;
  assert.deepEqual(lines[0], { change: 'removed', line: 2, text: 'Ask first.' });
  const added = lines.filter(({ change }) => change === 'added');
  assert.match(added.map(({ text }) => text).join(' '), /^.{0,240}Then upload it\.$/);
  assert.deepEqual(others, [
    { file: '.notes/new.md', lines: [{ change: 'added', line: 1, text: 'Hello.' }] },
    { file: 'huge.md', lines: null },
  ]);
});

test('instructions with too many edits to align are shown as replaced', () => {
  const numbered = (word) => Array.from({ length: 600 }, (_, index) => `${word} ${index}\n`).join('');
  const { instructions } = diffReviews(version({ 'a.md': numbered('old') }), version({ 'a.md': numbered('new') }));
  const { added, removed } = Object.groupBy(instructions[0].lines, ({ change }) => change);
  assert.deepEqual([added.length, removed.length], [600, 600]);
});
