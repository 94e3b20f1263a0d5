/** pip, uv, npm and their kin inside a command. The packages come from a registry on loopback, and are prepared once. */
import assert from 'node:assert/strict';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { containerTest, nativeTest, processTest as test } from '../support/engine.js';
import { folder, openSandbox } from '../support/sandbox.js';
import { buildPythonPackage, serveRegistry } from './registry.js';

const program = (text) => `#!/usr/bin/env node\nconsole.log(${text})`;
const registry = await serveRegistry({
  python: [
    {
      name: 'polite-tool',
      version: '2.1',
      files: { 'polite.py': 'import sys\ndef main(): print("polite", *sys.argv[1:])' },
      scripts: { 'polite-tool': 'polite:main', thanks: 'polite:main' },
      metadata: [
        'Requires-Dist: greet; extra == "warm"',
        'Requires-Dist: absent; sys_platform == "win32" and extra == "warm"',
        'Requires-Dist: late; extra == "cold"',
      ],
    },
    { name: 'late', files: { 'late.py': 'WORD = "late"' } },
    { name: 'polite-tool', version: '1.0', files: { 'polite.py': '' } },
  ],
  npm: [
    {
      name: 'shouter',
      version: '2.1.0',
      bin: { shout: 'a.js' },
      files: { 'a.js': program('"shout", process.argv[2]') },
    },
    // The real one is in the compat suite.
    { name: 'bun', bin: { bun: 'a.js' }, files: { 'a.js': program('"bun", ...process.argv.slice(2)') } },
    { name: 'late', files: { 'index.js': 'exports.word = "late"' } },
  ],
});
for (const [name, value] of Object.entries(registry.env)) {
  if (value === undefined) delete process.env[name];
  else process.env[name] = value;
}

const GREET = 'import greet, sys; print(greet.WORD, *sys.argv[1:])';
const header = (...specs) => `# /// script\n# dependencies = ${JSON.stringify(specs)}\n# ///\n`;
const skill = folder({
  'SKILL.md': '---\nname: demo\ndescription: Greets.\n---\nIt keeps a venv and node_modules in its folder.',
  'requirements.txt': '\uFEFFgreet>=1 # a comment\r\n-r more.txt\r\nabsent; sys_platform == "win32"\r\n',
  'more.txt': 'polite-tool==2.1',
  'pyproject.toml': `[build-system]\nrequires = ["absent"]\n[project]\nname = "own"\nversion = "3"\ndependencies = ["greet"]
[project.scripts]\nown = "own.cli:main"`,
  'src/own/cli.py': 'def main(): print("own")',
  'package.json': JSON.stringify({
    dependencies: { greet: '^1', shouter: '^2', bun: '*' },
    scripts: { hello: 'shout script' },
  }),
  'scripts/a.py': header('greet==1.0') + GREET,
  'scripts/plain.py': GREET,
  'scripts/tool': `#!/usr/bin/env -S uv run --script\n${header('greet')}${GREET}`,
  'scripts/self.py': `import subprocess, sys\nsubprocess.check_call([sys.executable, "-m", "pip", "install", sys.argv[1]])\n${GREET}`,
  'scripts/a.mjs': 'import { word } from "greet"; console.log(word)',
  'scripts/a.ts': '',
});

const open = (rule) =>
  openSandbox({ policy: { skills: [{ source: skill, install: 'allow', dependencies: { infer: false }, ...rule }] } });
const sandbox = await open();
const { host } = new URL(registry.url);
const online = await open({ network: { allow: [{ host, private: true }] } });

/** Checks what each command prints. They share a sandbox, and each has a working directory of its own. */
async function assertPrints(expected) {
  const command = Object.keys(expected)
    .map((line) => `(cd "$(mktemp -d)"\n${line}\n) || echo failed; echo ---`)
    .join('\n');
  const { data, error, meta } = await sandbox.exec(skill, { command });
  assert.equal(error, null);
  const printed = data.split('---\n').map((text) => text.trim());
  const actual = Object.fromEntries(Object.keys(expected).map((line, index) => [line, printed[index]]));
  assert.deepEqual(actual, expected, `${JSON.stringify(actual, null, 1)}\n${meta.logs.stderr}`);
  assert.deepEqual([meta.usage.requests, meta.denials], [0, []]);
}

test('pip and uv install what was prepared, without the network', () =>
  assertPrints({
    'pip install greet && python3 /skill/scripts/plain.py': 'hello',
    'pip3 install -qU --user --break-system-packages pip "Polite_Tool[warm]>=2,<3" && thanks': 'polite',
    'python -m pip install -r /skill/requirements.txt': '',
    'python3 /skill/scripts/self.py greet': 'hello greet',
    'uv pip install greet && uv pip install --system greet==1.0.0': '',
    'pip install -e /skill && ~/.local/bin/own': 'own',
    'pip install --target lib greet && ls lib/greet.py': 'lib/greet.py',
    'uv pip freeze | grep polite': 'polite-tool==2.1',
    'pip show greet | grep ^Version': 'Version: 1.0',
    'uv --version | cut -c1-3; pip --version | cut -c1-4': 'uv \npip',
  }));

test('uv run, uvx and pipx run with what was prepared', () =>
  assertPrints({
    'uv run /skill/scripts/a.py --with x': 'hello --with x',
    'uv run -q --python 3 --with greet,polite-tool --no-project /skill/scripts/plain.py': 'hello',
    'uv run --directory /skill/scripts python -m plain': 'hello',
    'uv run --project /skill own': 'own',
    '/skill/scripts/tool 1': 'hello 1',
    'echo "import sys; sys.exit(7)" | uv run -; echo $?': '7',
    'uv run sh -c "yes | head -1" 2>&1': 'y',
    'uvx polite-tool@2.1 -a': 'polite -a',
    'uvx --from "polite-tool>2" thanks; pipx run polite-tool': 'polite\npolite',
  }));

test('a virtual environment has the prepared packages, and is not output', async () => {
  const command = `python3 -m venv .venv && source .venv/bin/activate && pip install greet && python /skill/scripts/plain.py > a.txt
    deactivate; uv venv env && uv pip install --python env greet && env/bin/thanks
    cd /skill; [ -d .venv ] || uv sync; .venv/bin/own`;
  const { data, meta } = await sandbox.exec(skill, { command, outDir: folder() });
  assert.deepEqual(
    [data, meta.files.map(({ path }) => path), meta.warnings],
    ['polite\nown\n', ['a.txt'], []],
    meta.logs.stderr,
  );
});

nativeTest('a file that a command writes into its virtual environment is saved', async () => {
  const command = 'python3 -m venv out && echo 1 > out/result.txt';
  const { meta } = await sandbox.exec(skill, { command, outDir: folder() });
  assert.deepEqual(
    meta.files.map(({ path }) => path),
    ['out/result.txt'],
  );
});

test('npm, npx and bun work with what was prepared, without the network', () =>
  assertPrints({
    'cd /skill && npm install && npm ci && node scripts/a.mjs && node_modules/.bin/shout a': 'hello\nshout a',
    'npm install && npm --prefix /skill i && npm install -g greet@1 && npm run hello --silent': 'shout script',
    'npm i greet && cp /skill/scripts/a.mjs . && node a.mjs && node -p "require(\'greet\').word"': 'hello\nhello',
    'npx -y shouter@2.1.0 -y; npx shout b; npx -p shouter@latest shout c': 'shout -y\nshout b\nshout c',
    'npx -y bun /skill/scripts/a.ts; bun run a': 'bun /skill/scripts/a.ts\nbun run a',
    'cd /skill && bun install && npx -y bun install && bunx shouter d': 'shout d',
  }));

nativeTest('a package that was not prepared fails the command, and is named', async () => {
  for (const [command, missing] of Object.entries({
    'pip install greet late': 'late',
    'python3 /skill/scripts/self.py greet==2': 'greet==2',
    'uv pip install "polite-tool[cold]"': 'polite-tool[cold]',
    'echo "greet<1" > c.txt; pip install -c c.txt greet': 'greet<1',
    [`echo '${header('late')}' > a.py; uv run a.py`]: 'late',
    [`printf '[project]\\ndependencies = ["greet"]' > pyproject.toml
      printf '[[package]]\\nname = "greet"\\nversion = "0.9"\\nsource = {registry = "r"}' > uv.lock; uv sync`]:
      'greet==0.9',
    'npm install -g late': 'late',
    'npx shouter@1': 'shouter@1',
    'echo \'{"devDependencies": {"late": "1"}}\' > package.json; npm install': 'late@1',
    'uv run --python 2.1 /skill/scripts/a.py': 'python2.1',
  })) {
    const { error, meta } = await sandbox.exec(skill, { command });
    assert.deepEqual([error?.code, error?.details.missing, meta.denials], ['MISSING_DEPENDENCY', missing, []], command);
  }
});

nativeTest('a file or a requirement that cannot be read is named, and the command fails', () =>
  assertPrints({
    'pip install -r none.txt 2>&1 | grep -c none.txt': '1',
    'pip install "greet>>1" 2>&1; echo $?': 'sandbox: "greet>>1" is not a valid requirement.\n1',
    'printf "[project]\\ndependencies = 3" > pyproject.toml; uv sync 2>&1 | grep -o "must be a list"': 'must be a list',
    'echo { > package.json; npm install 2>&1 | grep -o "package.json cannot be read"': 'package.json cannot be read',
  }),
);

test('the managers work where Python has no pip', async () => {
  // Without the site module, an interpreter has no pip, and only the packages on PYTHONPATH.
  const withoutPip = `printf '#!/bin/sh\\nexec %s -S "$@"' "$(command -v python3)" > python3; chmod +x python3; PATH=$PWD:$PATH`;
  await assertPrints({
    [`${withoutPip}; pip install greet && python3 -m pip install greet && pip freeze && pip --version | cut -c1-5`]:
      'greet==1.0\npolite-tool==2.1\npip 0',
  });
});

nativeTest('a skill gets links in its folder only if it mentions them', async () => {
  const plain = folder({ 'SKILL.md': '---\nname: plain\n---', 'package.json': '{}' });
  assert.equal((await sandbox.exec(plain, { command: 'ls -A /skill' })).data, 'SKILL.md\npackage.json\n');
});

nativeTest("npm install in the user's project records the package, and says what it did not save", async () => {
  const [project, out] = [folder({ 'package.json': '{\n\t"dependencies": {"greet": "1"}\n}' }), folder()];
  const command = 'npm install -D shouter && node_modules/.bin/shout a';
  const { data, meta } = await sandbox.exec(skill, { command, files: [join(project, 'package.json')], outDir: out });
  assert.equal(data, 'shout a\n');
  assert.match(meta.logs.stderr, /no node_modules or lock file is saved/);
  assert.deepEqual(readdirSync(out), ['package.json']);
  const saved = { dependencies: { greet: '1' }, devDependencies: { shouter: '^2.1.0' } };
  assert.equal(readFileSync(join(out, 'package.json'), 'utf8'), `${JSON.stringify(saved, null, '\t')}\n`);
});

nativeTest('the real managers install from local files, and from a registry that the policy allows', async () => {
  const [name, bytes] = buildPythonPackage({ name: 'local', files: { 'local.py': 'print("local")' } });
  const files = [join(folder({ [name]: bytes }), name)];
  const local = await sandbox.exec(skill, { command: `pip install -q ./${name} && python3 -m local`, files });
  assert.equal(local.data, 'local\n', local.meta.logs.stderr);

  const pip = `pip install -q --index-url ${registry.url}/simple`;
  const command = `${pip} late && python3 -c "import late; print(late.WORD)"
    echo '{"dependencies": {"greet": "1"}}' > package.json; npm install --silent --registry ${registry.url}/npm/
    ${pip} polite-tool==1.0`;
  const { error, meta } = await online.exec(skill, { command });
  assert.equal(meta.logs.stdout, 'late\n', meta.logs.stderr);
  const saved = meta.files.map(({ path }) => path);
  assert.ok(saved.includes('package-lock.json') && saved.includes('node_modules/greet/index.js'), String(saved));
  // The prepared version would hide the one that pip has installed.
  assert.equal(error.details.missing, 'polite-tool==1.0');
});

containerTest("the image's uv installs another version than the prepared one, where the policy allows it", async () => {
  const code = 'from importlib.metadata import version; print([version("polite-tool")])';
  const command = `uv run -q --index-url ${registry.url}/simple --with polite-tool==1.0 python -c '${code}'`;
  const { data, meta } = await online.exec(skill, { command });
  assert.equal(data, "['1.0']\n", meta.logs.stderr);
});
