/** Runs skills whose packages nothing declares, against a registry on loopback. */
import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { test } from 'node:test';
import { promisify } from 'node:util';
import { Store } from '../../src/store/store.ts';
import { nativeTest, PROCESS_BACKEND, processTest } from '../support/engine.js';
import { policyFile } from '../support/policy.js';
import { cli, folder, ROOT, script } from '../support/sandbox.js';
import { serving } from '../support/serving.js';
import { serveRegistry } from './registry.js';

const toPython = (name, module, metadata) => ({ name, files: { [`${module}.py`]: `NAME = "${name}"` }, metadata });
const PACKAGES = {
  python: [
    toPython('python-slugify', 'slugify'),
    toPython('humanize', 'humanize'),
    toPython('wrapper', 'wrapper', ['Requires-Dist: humanize']),
  ],
  npm: [{ name: 'nanoid', files: { 'index.js': 'exports.name = "nanoid"' } }],
};
const ALLOW = ['--policy', policyFile('install: allow')];
const STANDARD = ['--policy', 'standard'];
const printName = (module) => `import ${module}\nprint(${module}.NAME, end="")`;
const skillWith = (files, md = '') => folder({ 'SKILL.md': `---\nname: demo\n---\n${md}`, ...files });

async function setUp() {
  const registry = await serveRegistry(PACKAGES);
  const { env } = registry;
  const sandbox = async (...args) => (await cli(args, { env })).json;
  /** Runs the command in a hint through a shell, as a user who pastes it would. */
  const paste = (hint, cwd) => {
    const command = `sandbox() { "$0" "${ROOT}/bin/sandbox.js" "$@"; }; ${/`(sandbox prepare .*)`/s.exec(hint)[1]}`;
    return promisify(execFile)('bash', ['-c', command, process.execPath], { cwd, env: { ...process.env, ...env } });
  };
  return { ...registry, sandbox, paste, exec: (...args) => sandbox('exec', ...args) };
}

processTest('one approval shows every package with its source, and one install serves the whole skill', async () => {
  const { exec, sandbox, downloads } = await setUp();
  const skill = skillWith(
    { 'a.py': printName('slugify'), 'b.py': printName('humanize'), 'c.js': 'console.log(require("nanoid").name)' },
    'Run `pip install greet no-such-name` first.',
  );
  const { details } = (await exec(join(skill, 'a.py'), ...STANDARD)).error;
  const { packages } = await sandbox('approvals', 'show', details.approvalId, '--json');
  assert.deepEqual(
    packages.map(({ name, source }) => `${name}, ${source}`),
    [
      'pip: greet, named in SKILL.md',
      'pip: humanize, imported by b.py',
      'pip: no-such-name, named in SKILL.md',
      'pip: python-slugify, imported by a.py',
      'npm: nanoid, imported by c.js',
    ],
  );
  await sandbox('approvals', 'approve', details.approvalId, '--json');
  const first = await exec(join(skill, 'a.py'), ...STANDARD);
  assert.equal(first.data, 'python-slugify');
  assert.match(first.meta.warnings.join(), /no-such-name/);

  const before = downloads();
  const second = await exec(join(skill, 'c.js'));
  assert.deepEqual([second.data, second.meta.backend], ['nanoid\n', PROCESS_BACKEND]);
  assert.equal((await exec(skill, '--command', 'python3 b.py; greet')).data, 'humanizecommand\n');
  assert.equal(downloads(), before);
});

test('a guessed name is installed only after a person has seen it', async () => {
  const { exec, sandbox, seen, env } = await setUp();
  const skill = script('import greet; print(greet.WORD)', 'a.py');
  let error;
  for (const flags of [[...STANDARD, '--approve', 'install'], ALLOW]) {
    ({ error } = await exec(skill, ...flags));
    assert.deepEqual([error.code, error.details.downloads], ['APPROVAL_REQUIRED', ['pip: greet']]);
    assert.doesNotMatch(error.hint, /--approve/);
  }
  assert.match((await cli(['prepare', skill], { env })).stderr, /only guessed.*pip: greet/);
  assert.equal(seen.length, 0);
  await sandbox('approvals', 'approve', error.details.approvalId, '--json');
  assert.equal((await exec(skill, ...ALLOW)).data, 'hello\n');
});

nativeTest('a call that works without an install asks nothing and downloads nothing', async () => {
  const { exec, seen } = await setUp();
  const skill = skillWith({
    'lazy.py': 'import sys\nif sys.argv[1:]:\n    import slugify, greet\nprint(1)',
    'fallback.py': 'try:\n    import humanize\nexcept ImportError:\n    print(1)',
    'fallback.mjs': 'try { await import("nanoid") } catch { console.log(1) }',
    'present.py': 'import setuptools\nprint(1)',
  });
  for (const name of ['lazy.py', 'fallback.py', 'fallback.mjs', 'present.py']) {
    const { data, meta } = await exec(join(skill, name), ...STANDARD);
    assert.deepEqual([data, meta.warnings, meta.backend === 'isolate'], [1, [], name.endsWith('js')], name);
  }
  assert.equal(seen.length, 0);
  const { error } = await exec(join(skill, 'lazy.py'), ...STANDARD, '--', 'x');
  assert.match(`${error.message} ${error.hint}`, /pip: python-slugify.*sandbox prepare/);
});

test('a package that a declared one brings needs no other approval', async () => {
  const { exec, sandbox } = await setUp();
  const skill = skillWith({ 'requirements.txt': 'wrapper', 'a.py': 'print(1)' });
  await sandbox('prepare', skill, '--json');
  assert.equal((await exec(skill, ...STANDARD, '--command', `python3 -c '${printName('humanize')}'`)).data, 'humanize');
});

test('a registry that fails does not fail a call that may need nothing from it', async () => {
  const { env } = await serveRegistry({ statuses: { '/simple/humanize/': 403 }, credentials: ['none'] });
  const skill = script('import sys\nif sys.argv[1:]:\n    import humanize\nprint(1)', 'a.py');
  assert.equal((await cli(['exec', skill, ...ALLOW], { env })).json.data, 1);
});

test('the command that prepares a call is its own, if its files add no package', async () => {
  const { exec } = await setUp();
  const skill = skillWith({ 'a.py': printName('humanize') });
  const file = join(folder({ 'data.csv': '' }), 'data.csv');
  const { error } = await exec(skill, '--file', file, '--command', 'python a.py data.csv');
  assert.match(error.hint, / --command 'python a\.py data\.csv'/);
});

test('under strict, one error names all that is missing, and its command prepares the call', async () => {
  const { env, paste } = await setUp();
  const cwd = folder({
    "it's a skill/SKILL.md": '---\nname: demo\n---',
    "it's a skill/main.py": `try:\n    import slugify\nexcept ImportError:\n    exit("Sorry.")\n${printName('humanize')}`,
    'my policy.yaml': 'dependencies: {pip: [greet]}',
    'mine.js': 'console.log(require("nanoid").name)',
  });
  const calls = [
    [[], 'humanize', ['pip: greet', 'pip: humanize', 'pip: python-slugify']],
    [
      ['--command', `pip install -q 'wrapper>=1' && python -c 'import wrapper; print("a")'`],
      'a\n',
      ['pip: wrapper>=1'],
    ],
    [['--command', 'node mine.js', '--file', 'mine.js'], 'nanoid\n', ['npm: nanoid']],
  ];
  for (const [flags, expected, missing] of calls) {
    const args = ['exec', "it's a skill", '--policy', 'my policy.yaml', '--state', 'the state', ...flags];
    const { error } = (await cli(args, { env, cwd })).json;
    assert.deepEqual([error.code, error.details.packages], ['MISSING_DEPENDENCY', missing]);
    await paste(error.hint, cwd);
    assert.equal((await cli(args, { env, cwd })).json.data, expected);
  }
});

test("one caller's command adds no package to another call", async () => {
  const { exec } = await setUp();
  const skill = skillWith({ 'main.py': 'import humanize, importlib.util as u\nprint(u.find_spec("greet"))' });
  assert.equal((await exec(skill, ...ALLOW, '--command', 'pip install -q greet && greet')).data, 'command\n');
  assert.equal((await exec(skill, ...ALLOW)).data, 'None\n');
});

test('an approval that the first release stored covers only the packages that it showed', async () => {
  const { exec, sandbox, seen, env } = await setUp();
  const skill = skillWith({ 'requirements.txt': 'greet', 'main.py': printName('humanize') });
  const { approvalId } = (await exec(skill, ...STANDARD)).error.details;
  // That release inferred nothing, so its request for the same call listed only the declared package.
  const { approvals, database } = new Store(env.SANDBOX_STATE);
  const request = { ...JSON.parse(approvals.get(approvalId).request), downloads: ['pip: greet'], packages: undefined };
  database.run('UPDATE approvals SET request = ?', database.cipher.encrypt(JSON.stringify(request)));
  await sandbox('approvals', 'approve', approvalId, '--json');

  assert.equal((await exec(skill, ...STANDARD)).error.code, 'MISSING_DEPENDENCY');
  assert.deepEqual((await exec(skill, ...STANDARD)).error.details.downloads, ['pip: greet', 'pip: humanize']);
  assert.ok(!seen.some(({ url }) => url.includes('humanize')));
});

test('a remote caller is told what the operator has to run, or that a repeat will ask', async (t) => {
  const { env } = await setUp();
  const skill = { entry: 'a.py', files: { 'a.py': `class A:\n  def f(self):\n    import humanize\nA().f()` } };
  const policy = (home) => ({ skills: [{ source: `${home}/asks`, install: 'ask' }] });
  const server = await serving({ asks: skill, denied: skill }, { policy, env });
  t.after(server.stop);
  const fail = async (name) => (await server.call(name)).json.error;
  assert.match(
    (await fail('denied')).hint,
    /Ask the operator to run `sandbox prepare denied\/a.py` with this server's/,
  );
  assert.match((await fail('asks')).hint, /^Repeat the call/);
  assert.deepEqual((await fail('asks')).details.downloads, ['pip: humanize']);
});

test('policy explain lists the packages with their sources, unless inference is off', async () => {
  const skill = script('import yaml, mystery', 'a.py');
  const { stdout } = await cli(['policy', 'explain', skill]);
  assert.match(stdout, /pip: mystery \(imported by a.py; the name is a guess.*\n.*pip: pyyaml \(imported by a.py\)/);
  const off = ['--policy', policyFile('dependencies: {infer: false}'), '--json'];
  assert.deepEqual((await cli(['policy', 'explain', skill, ...off])).json.dependencies, []);
});
