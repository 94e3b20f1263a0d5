// Really installs the committed tree in each way that the README gives, once. It needs the npm registry and takes
// minutes, so it runs with `npm run test:install` and not with `npm test`.
import assert from 'node:assert/strict';
import { execFileSync, spawnSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, dirname, join } from 'node:path';
import { after, before, describe, test } from 'node:test';
import { pathToFileURL } from 'node:url';
import { ROOT } from '../setup/folders.js';

const work = mkdtempSync(join(tmpdir(), 'sandbox-install-'));
after(() => rmSync(work, { recursive: true, force: true }));

const PATH = process.env.PATH.split(delimiter).filter((folder) => !folder.includes('node_modules'));
const inherited = Object.entries(process.env).filter(([name]) => !/^(npm_|SANDBOX_|NODE_TEST_|INIT_CWD)/.test(name));

/** A new user's shell with these folders first on its path. Its empty cache makes Node 20 fetch a Node 24. */
function shellWith(...folders) {
  const env = {
    ...Object.fromEntries(inherited),
    PATH: [...folders, ...PATH].join(delimiter),
    XDG_CACHE_HOME: join(work, 'cache'),
    XDG_STATE_HOME: join(work, 'state'),
    npm_config_prefer_offline: 'true',
    npm_config_audit: 'false',
  };
  return (cwd, command) => {
    const { status, stdout, stderr } = spawnSync(command, { cwd, env, shell: true, encoding: 'utf8' });
    assert.equal(status, 0, `${command}\n${stdout}\n${stderr}`);
    return stdout;
  };
}

function node20Folder() {
  const [version, binary] = JSON.parse(
    execFileSync('node', ['-p', 'JSON.stringify([process.version, process.execPath])']),
  );
  if (version.startsWith('v20.')) return dirname(binary);
  execFileSync('micromamba', ['create', '-qy', '-p', join(work, 'node20'), '-c', 'conda-forge', 'nodejs=20']);
  return join(work, 'node20/bin');
}

function project(name) {
  const folder = join(work, name);
  mkdirSync(folder);
  writeFileSync(join(folder, 'package.json'), '{"type": "module"}');
  writeFileSync(join(folder, 'add.js'), 'export default ({ a, b }) => ({ sum: a + b });');
  return folder;
}

const ADD = `exec add.js --input '{"a": 1, "b": 2}'`;
const IMPORT = `import { createSandbox } from 'skill-sandbox';
  const sandbox = await createSandbox({ policy: 'strict' });
  console.log(JSON.stringify(await sandbox.exec('./add.js', { input: { a: 1, b: 2 } })));
  await sandbox.close();`;
const assertAdded = (stdout) => assert.deepEqual(JSON.parse(stdout).data, { sum: 3 });

const node20 = shellWith(node20Folder());
const node24 = shellWith(dirname(process.execPath));
const npm12 = shellWith(join(work, 'npm12/node_modules/.bin'), dirname(process.execPath));

const clone = join(work, 'clone');
const tarball = join(work, 'packed.tgz');

describe('a clone, on Node 20', () => {
  test('installs without warnings, and its lock file stays as committed', () => {
    node20(work, `git clone --quiet "${ROOT}" "${clone}"`);
    assert.doesNotMatch(node20(clone, 'npm install 2>&1'), /npm warn/i);
    assert.equal(node20(clone, 'git status --porcelain -- . ":!package-lock.json"'), '');
    // npm 10 drops the `libc` fields that npm 11 writes.
    const read = (text) => JSON.parse(text, (key, value) => (key === 'libc' ? undefined : value)).packages;
    const packages = read(readFileSync(join(clone, 'package-lock.json')));
    assert.deepEqual(packages, read(node20(clone, 'git show HEAD:package-lock.json')));
    assert.ok(packages['node_modules/isolated-vm'].optional);
    assert.deepEqual(
      Object.values(packages).filter(({ resolved }) => resolved),
      [],
    );
  });

  test('runs an example without building again, with nothing but the envelope on stdout', () => {
    const builtAt = () => statSync(join(clone, 'dist/index.js')).mtimeMs;
    const first = builtAt();
    const stdout = node20(clone, 'npx sandbox exec skills/csv-summary --file skills/csv-summary/examples/sales.csv');
    assert.deepEqual([JSON.parse(stdout).status, builtAt()], ['success', first]);
  });

  test('runs on an early Node 24, whose node:sqlite binds differently, with nothing on stderr', () => {
    node20(work, 'micromamba create -qy -p ./node24.3 -c conda-forge nodejs=24.3');
    assertAdded(shellWith(join(work, 'node24.3/bin'))(project('early'), `node "${clone}/bin/sandbox.js" ${ADD} 2>&1`));
  });

  test('runs tests', () => {
    assert.match(node20(clone, 'npm test -- test/setup/prepare.test.js'), /pass [1-9]/);
  });

  test('can be linked', () => {
    const folder = project('linked');
    node20(clone, `npm_config_prefix="${folder}/prefix" npm link`);
    assertAdded(node20(folder, `prefix/bin/sandbox ${ADD}`));
  });

  test('can be packed', () => {
    node20(clone, `npm pack && mv skill-sandbox-*.tgz "${tarball}"`);
  });
});

describe('a git URL, with npm 12', () => {
  const url = `"git+${pathToFileURL(clone)}"`;
  const folder = project('git');

  before(() => {
    node24(work, 'npm install --prefix npm12 npm@12');
    assert.match(npm12(work, 'npm --version'), /^12\./);
  });

  test('installs into a project', () => {
    npm12(folder, `npm install --allow-git=root ${url}`);
    assertAdded(npm12(folder, `npx sandbox ${ADD}`));
  });

  test('installs globally by way of npm pack', () => {
    const folder = project('global');
    npm12(folder, `npm pack --allow-git=all ${url} && npm install --global --prefix ./prefix skill-sandbox-*.tgz`);
    assertAdded(npm12(folder, `prefix/bin/sandbox ${ADD}`));
  });

  test('with no install scripts and no bubblewrap, an install runs its workers under seccomp', () => {
    const bare = `PATH=/nowhere "${process.execPath}" node_modules/.bin/sandbox`;
    assertAdded(npm12(folder, `${bare} ${ADD}`));
    const { findings } = JSON.parse(npm12(folder, `${bare} doctor --json`));
    const stateOf = (wanted) => findings.find(({ name }) => name === wanted).state;
    assert.deepEqual([stateOf('jail'), stateOf('bubblewrap')], ['ok', 'missing']);
  });

  test('with no bubblewrap and no strace, an install downloads them to review a shell script', () => {
    npm12(folder, "echo 'echo hi' > a.sh");
    npm12(folder, 'mkdir programs && ln -s "$(command -v micromamba)" programs');
    const variables = 'PATH="$PWD/programs" XDG_CACHE_HOME="$PWD/cache" DOCKER_HOST=unix:///no-engine/docker.sock';
    const review = `${variables} "${process.execPath}" node_modules/.bin/sandbox review a.sh --json`;
    const [{ backend, outcome }] = JSON.parse(npm12(folder, review)).coverage.runs;
    assert.deepEqual([backend, outcome], ['native', 'success']);
    npm12(folder, 'cache/skill-sandbox/bubblewrap/bin/bwrap --version && cache/skill-sandbox/strace/bin/strace -V');
  });
});

describe('the packed library, installed on Node 20', () => {
  const folder = project('library');
  writeFileSync(join(folder, 'use.js'), IMPORT);

  test('warns about its own need of Node 24, and about no other package', () => {
    const warned = node20(folder, `npm install "${tarball}" 2>&1`).matchAll(/EBADENGINE +package: '(.+)@/g);
    assert.deepEqual(
      Array.from(warned, ([, name]) => name),
      ['skill-sandbox'],
    );
    assert.match(node20(folder, '! node use.js 2>&1'), /Error: skill-sandbox needs Node 24 or later/);
  });

  test('asks on Node 24 for `sandbox doctor`, and works after it', () => {
    assert.match(node24(folder, 'node use.js 2>&1 || true'), /sandbox doctor/);
    node24(folder, 'npx sandbox doctor');
    assertAdded(node24(folder, 'node use.js'));
  });

  test('can be required from CommonJS', () => {
    assert.equal(node24(folder, `node -p "typeof require('skill-sandbox').createSandbox"`), 'function\n');
  });

  test('has types that accept correct use and reject incorrect use', () => {
    writeFileSync(join(folder, 'use.ts'), `${IMPORT}\n// @ts-expect-error\nawait sandbox.exec(42);`);
    const options = `--noEmit --strict --module nodenext --types node --typeRoots "${ROOT}/node_modules/@types"`;
    assert.equal(node24(folder, `"${ROOT}/node_modules/.bin/tsc" ${options} use.ts`), '');
  });
});
