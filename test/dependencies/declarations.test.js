/** Reads the packages that a skill or a policy declares. */
import assert from 'node:assert/strict';
import { test } from 'node:test';
import {
  describePackages,
  findDependencies,
  parsePolicyDependencies,
  readSkillDependencies,
} from '../../src/packages/dependencies.ts';
import { listDownloads } from '../../src/packages/downloads.ts';
import { SkillLoader } from '../../src/skill/loader.ts';
import { folder } from '../support/sandbox.js';

const load = (files) => new SkillLoader().load(folder({ 'skill.yaml': 'name: demo', ...files }));
const declared = async (files, script) => readSkillDependencies(await load(files), script);
const required = (text) => declared({ 'requirements.txt': text });
const header = (...names) => `# /// script\n# dependencies = ${JSON.stringify(names)}\n# ///\nprint(1)\n`;
const project = (fields) => JSON.stringify(fields);
const NONE = { pip: [], npm: [] };
const HASH = `--hash=sha256:${'a'.repeat(64)}`;

test('a requirements file may have a BOM, CRLF, comments, continuation lines and markers', async () => {
  const text = [
    '\uFEFF# tools',
    'requests [socks, security] >= 2.0 , <3  # why',
    '',
    'lxml \\',
    '  (==5.*)',
    `tomli;python_version<"3.11" and (os_name == 'posix' or 'arm' not in platform_machine)`,
    'lxml==5.*',
  ].join('\r\n');
  assert.deepEqual(await declared({ 'Requirements.TXT': text }), {
    pip: [
      'lxml==5.*',
      'requests[socks,security]>=2.0,<3',
      `tomli; python_version<"3.11" and (os_name == 'posix' or 'arm' not in platform_machine)`,
    ],
    npm: undefined,
    inferred: NONE,
    warnings: [],
  });
});

test('hashes are kept, and a hashed line replaces an unhashed line for the same package', async () => {
  const files = {
    'requirements.txt': `My_Lib==1.0 \\\n    ${HASH} \\\n    ${HASH.replace('=', ' ')}\n    # via demo\n`,
    'pyproject.toml': '[project]\ndependencies = ["my-lib>=1"]',
  };
  assert.partialDeepStrictEqual(await declared(files), { pip: [`My_Lib==1.0 ${HASH} ${HASH}`] });
  assert.deepEqual((await declared(files)).warnings, []);
});

test('an option, a path, a URL or a repository is left out with a warning that gives its line', async () => {
  for (const line of [
    '--index-url https://registry.example/simple',
    '-ihttps://registry.example',
    '--extra-index-url=https://registry.example',
    '-f wheels',
    '-e .',
    '-c constraints.txt',
    '.',
    './local',
    'local.whl',
    'local.tar.gz[extra]',
    'a==1.zip',
    'a @ https://registry.example/a.whl',
    'git+https://git.example/a',
    'a --config-settings=x=y',
    `a ${HASH} --no-binary :all:`,
    'a; os_name == "x --pre y"',
    'a; os_name == ',
    'a==$' + '{VERSION}',
    'a b',
    'a\u2028--pre',
    '-r ../outside.txt',
    '-r /requirements.txt',
    '-r https://registry.example/r.txt',
  ]) {
    const { pip, warnings } = await required(`kept\n${line}\n`);
    assert.deepEqual(pip, ['kept'], line);
    assert.match(warnings.join(), /^requirements\.txt, line 2: .* is left out: /s, line);
  }
});

test('a string in TOML cannot start a second line', async () => {
  const entries = ['a\n--index-url https://registry.example', 'b\nc', 'd; os_name == "x\n-e ."', 'e\\'];
  const { pip, warnings } = await declared({
    'pyproject.toml': `[project]\ndependencies = ${JSON.stringify(entries)}`,
  });
  assert.deepEqual([pip, warnings.length], [[], 4]);
});

test('-r is followed within the skill, also in a cycle', async () => {
  const files = { 'requirements.txt': 'a\n-r more/base.txt', 'more/base.txt': 'b\n--requirement=../requirements.txt' };
  assert.deepEqual(await declared(files), { pip: ['a', 'b'], npm: undefined, inferred: NONE, warnings: [] });
});

test('Python declarations are read from the top of the skill, from scripts/ and from beside the script', async () => {
  const files = {
    'requirements.txt': 'top',
    'scripts/pyproject.toml': '\uFEFF[project]\r\ndependencies = [\r\n "scripts", # why\r\n]\r\n',
    'tools/requirements.txt': 'beside',
    'tools/a.py': '',
  };
  assert.deepEqual((await declared(files, 'tools/a.py')).pip, ['beside', 'scripts', 'top']);
  assert.deepEqual((await declared(files)).pip, ['scripts', 'top']);
});

test('a script with a header gets only its own header, and any other call gets all headers', async () => {
  const skill = await load({
    'requirements.txt': 'shared',
    'a.py': `\uFEFF${header('a').replaceAll('\n', '\r\n')}`,
    'bin/b': `#!/usr/bin/env -S uv run --script\n${header('b')}`,
    'plain.py': '',
    'notes.md': header('documented'),
    'venv/site-packages/c.py': header('installed'),
  });
  assert.deepEqual(readSkillDependencies(skill, 'a.py').pip, ['a', 'shared']);
  for (const script of ['plain.py', undefined])
    assert.deepEqual(readSkillDependencies(skill, script).pip, ['a', 'b', 'shared']);
  assert.equal(readSkillDependencies(skill, 'a.py'), readSkillDependencies(skill, 'a.py'));
});

test('a file that cannot be read gives a warning with its name and the cause', async () => {
  for (const [name, content, warning] of [
    ['requirements.txt', Buffer.from('\uFEFFa\n', 'utf16le'), /UTF-16/],
    ['requirements.txt', 'a\n'.repeat(600_000), /may not pass 1 ?MB/],
    ['pyproject.toml', '[project]\ndependencies = ["a" "b"]', /TOML.*line 2/],
    ['pyproject.toml', `a = ${'['.repeat(100_000)}`, /TOML/],
    ['pyproject.toml', '[project]\ndependencies = "a"', /list of strings/],
    ['pyproject.toml', '[tool.poetry.dependencies]\na = "^1"', /Poetry/],
    ['a.py', '# /// script\n# dependencies = ["a"]\nprint(1)', /closes/],
    ['a.py', '"""Text."""\n# /// script\n# dependencies = a\n# ///', /line 3/],
    ['package.json', '{"dependencies": {},}', /not valid JSON/],
    ['package.json', '{"dependencies": ["a"]}', /must be an object/],
  ]) {
    const { pip, npm, warnings } = await declared({ [name]: content });
    assert.deepEqual([pip, npm, warnings.length], [[], undefined, 1]);
    assert.match(warnings[0], warning);
    assert.ok(warnings[0].includes(name));
  }
});

test('warnings are bounded in number and in length', async () => {
  const { warnings } = await required(`-${'x'.repeat(5000)}\n`.repeat(100));
  assert.ok(warnings.length < 25 && warnings.every(({ length }) => length < 300));
});

test('package.json is reduced to the packages that come from a registry', async () => {
  const kept = { '@scope/b': 'latest', a: '>=1 <2 || ^3', alias: 'npm:@scope/c@^1' };
  const others = ['file:../x', 'user/repo', 'https://registry.example/a.tgz', '..', 'a.tgz', 'npm:a@file:x', 1];
  const { npm, warnings } = await declared({
    'package.json': `\uFEFF${project({
      scripts: { install: 'false' },
      workspaces: ['x'],
      devDependencies: { dev: '1' },
      dependencies: { ...kept, ...Object.fromEntries(others.map((spec, index) => [`x${index}`, spec])), '../up': '1' },
      optionalDependencies: { o: '' },
      overrides: { 'a@1': { '.': '$a', d: '2', e: 'github:user/repo' }, f: '$dev' },
    })}`,
  });
  assert.deepEqual(JSON.parse(npm.manifest), {
    dependencies: kept,
    optionalDependencies: { o: '' },
    overrides: { 'a@1': { '.': '$a', d: '2' } },
  });
  assert.equal(warnings.length, others.length + 3);
});

test('JavaScript takes the nearest package.json, and anything else the top one, else that of scripts/', async () => {
  const top = { 'package.json': project({ dependencies: { top: '1' } }) };
  const inner = { 'scripts/package.json': project({ dependencies: { inner: '1' } }) };
  const names = async (files, script) =>
    Object.keys(JSON.parse((await declared(files, script)).npm.manifest).dependencies);
  assert.deepEqual(await names({ ...top, ...inner }, 'scripts/deep/a.ts'), ['inner']);
  assert.deepEqual(await names({ ...top, ...inner }, 'scripts/a.sh'), ['top']);
  assert.deepEqual(await names(inner, undefined), ['inner']);
});

test('packages in the node_modules of the skill are not installed', async () => {
  const files = { 'package.json': project({ dependencies: { a: '1', b: '1' } }), 'node_modules/a/package.json': '{}' };
  assert.notEqual((await declared(files)).npm, undefined);
  assert.equal((await declared({ ...files, 'node_modules/b/package.json': '{}' })).npm, undefined);
});

test('a lock file keeps its versions and hashes, and loses its URLs', async () => {
  const pinned = { version: '1.2.3', integrity: 'sha512-x' };
  const packages = {
    '': { devDependencies: { dev: '1' } },
    'node_modules/a': { ...pinned, resolved: 'https://registry.example/a/-/a-1.2.3.tgz' },
    'node_modules/dev': { ...pinned, dev: true },
    'node_modules/git': { ...pinned, resolved: 'git+ssh://git.example/a.git' },
    'node_modules/link': { link: true, resolved: '../x' },
    'node_modules/../up': pinned,
  };
  const { npm, warnings } = await declared({
    'package.json': project({ dependencies: { a: '1' } }),
    'package-lock.json': project({ packages }),
  });
  assert.deepEqual(JSON.parse(npm.lock).packages, { '': { dependencies: { a: '1' } }, 'node_modules/a': pinned });
  assert.equal(warnings.length, 3);
});

test('a package that only a lock file or an override brings in is shown too', async () => {
  const version = '1.0.0';
  const packages = {
    'node_modules/a': { version, dependencies: { edge: '1', b: 'npm:@team/aliased@1' } },
    'node_modules/b': { version, name: 'renamed' },
    'node_modules/c': { version, dependencies: { d: 'https://registry.example/hidden/-/hidden-1.0.0.tgz' } },
  };
  const found = await declared({
    'package.json': project({ dependencies: { a: '1', b: '1' }, overrides: { e: 'npm:overriding@1' } }),
    'package-lock.json': project({ packages }),
  });
  assert.match(listDownloads(found, found, []).at(-1).source, / add @team\/aliased, edge, overriding, renamed$/);
  assert.doesNotMatch(found.npm.lock, /hidden/);
});

test("the policy's packages are added to the skill's, whose versions apply", async () => {
  const dependencies = { pip: ['A==2', 'b==2', 'c'], npm: ['x@2', 'y@2', 'z'] };
  const skill = await load({
    'requirements.txt': 'a==1\nb',
    'package.json': project({ dependencies: { x: '1', y: '*' } }),
  });
  assert.deepEqual(describePackages(findDependencies(skill, undefined, { dependencies })), [
    ...['pip: a==1', 'pip: b', 'pip: b==2', 'pip: c'],
    ...['npm: x@1', 'npm: y@2', 'npm: z@*'],
  ]);
});

test("the policy's lists follow the same rules", () => {
  const { pip, npm, warnings } = parsePolicyDependencies({
    pip: ['b >= 1', 'a', '--pre'],
    npm: ['zod', 'ajv@8', '@scope/x@^1', 'user/repo'],
  });
  assert.deepEqual(pip, ['a', 'b>=1']);
  assert.deepEqual(JSON.parse(npm.manifest), { dependencies: { '@scope/x': '^1', ajv: '8', zod: '*' } });
  assert.equal(warnings.length, 2);
  assert.deepEqual(parsePolicyDependencies({ pip: [], npm: [] }), {
    pip: [],
    npm: undefined,
    inferred: NONE,
    warnings: [],
  });
});
