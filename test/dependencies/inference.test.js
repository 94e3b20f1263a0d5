/** Infers the packages that a script or a command needs, from text alone. */
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { test } from 'node:test';
import { chooseDownloads, listDownloads } from '../../src/packages/downloads.ts';
import { findInferredPackages } from '../../src/packages/infer-lazily.ts';
import { isInInventory } from '../../src/packages/inventory.ts';
import { SkillLoader } from '../../src/skill/loader.ts';
import { folder } from '../support/sandbox.js';

const HEAD = '---\nname: demo\ndescription: A skill.\n---\n';
const lines = (...parts) => `${parts.join('\n')}\n`;

/** `program` is the path of one of `files`, or a command. */
async function inferFully(files, program, { md = '', inputs = {}, dependencies, ...rest } = {}) {
  const skill = await new SkillLoader().load(folder({ 'SKILL.md': HEAD + md, ...files }));
  const inputFiles = new Map(Object.entries(inputs).map(([path, text]) => [path, { bytes: Buffer.from(text) }]));
  const policy = { dependencies: { pip: [], npm: [], ...dependencies } };
  const call = program in files ? { script: program } : { command: program, inputFiles };
  return findInferredPackages({ skill, policy, ...call, ...rest });
}

/** Gives a required package as its spec, and any other with its need. A guess ends in a question mark. */
async function infer(...args) {
  const format = ({ spec, need, isGuessed }) =>
    `${spec}${isGuessed ? '?' : ''}${need === 'required' ? '' : ` ${need}`}`;
  return (await inferFully(...args)).map(format);
}
const python = (source, options) => infer({ 'a.py': source }, 'a.py', options);
const javascript = (source, options) => infer({ 'a.mjs': source }, 'a.mjs', options);

/** Each case is an input and the packages that it gives. */
async function check(run, cases) {
  for (const [input, ...expected] of cases) assert.deepEqual(await run(input), expected, input);
}

test('an import gives its distribution, and the standard library gives none', () =>
  check(python, [
    ['from PIL import Image\nimport yaml, os.path as p, bs4', 'beautifulsoup4', 'pillow', 'pyyaml'],
    ['\uFEFFimport numpy as np\r\nfrom docx.shared import (\r\n  Pt,\r\n)\r\n', 'numpy', 'python-docx'],
    ['import json; import PyPDF2', 'pypdf2'],
    ['from google import genai\nfrom google.cloud import storage', 'google-cloud-storage', 'google-genai'],
    ['import importlib\nm = importlib.import_module("cv2")', 'opencv-python-headless'],
    ['from __future__ import annotations\nimport tomllib, distutils, urllib2, bpy'],
    ['"""\nimport numpy\n"""\n# import scipy\nx = "import pandas"\ny = \'\\\'\nimport lxml', 'lxml'],
    ['import mystery.sub', 'mystery?'],
  ]));

test('an import is required only where every run reaches it', () =>
  check(python, [
    [lines('def main():', '    import numpy', 'if __name__ == "__main__":', '    main()'), 'numpy'],
    [lines('def draw():', '    import numpy', 'if flag: draw()'), 'numpy possible'],
    [lines('class A:', '    def draw(self):', '        import numpy'), 'numpy possible'],
    [lines('if done:', '    sys.exit(0)', 'import numpy'), 'numpy possible'],
    [lines('if wrong:', '    sys.exit(2)', 'import numpy'), 'numpy'],
    [lines('if TYPE_CHECKING:', '    import numpy')],
  ]));

test('a script that is asked for its help does not require what it imports after reading its arguments', async () => {
  const source = lines('import yaml', 'def main():', '    parser.parse_args()', '    import numpy', 'main()');
  assert.deepEqual(await python(source, { args: ['--help'] }), ['numpy possible', 'pyyaml']);
  assert.deepEqual(await python(source, { args: ['a.csv'] }), ['numpy', 'pyyaml']);
});

test('an import with a fallback is optional, and one whose handler gives up is required', () => {
  const guarded = (name, ...handler) => lines('try:', `    import ${name}`, 'except ImportError:', ...handler);
  return check(python, [
    [guarded('yaml', '    yaml = None'), 'pyyaml optional'],
    [guarded('yaml', '    print("Install it")', '    sys.exit(1)'), 'pyyaml'],
    [guarded('yaml', '    raise SystemExit("Install it")'), 'pyyaml'],
    [guarded('ujson as json', '    import json')],
    [guarded('tomllib', '    import tomli as tomllib')],
    [guarded('pypdf', '    import PyPDF2'), 'pypdf optional'],
    [guarded('mystery', '    pass')],
    [guarded('torch', '    pass')],
    [guarded('mystery', '    sys.exit("Run: pip install real-name and try again")'), 'real-name'],
  ]);
});

test('a package that a library loads for one of its features counts', () =>
  check(python, [
    ['import pandas as pd\npd.read_excel(path)', 'openpyxl possible', 'pandas'],
    ['from bs4 import BeautifulSoup\nBeautifulSoup(text, "lxml")', 'beautifulsoup4', 'lxml possible'],
    ['def read_excel(path): pass\nread_excel("lxml")'],
  ]));

test("imports are followed through the skill's own modules, which are never packages", async () => {
  const files = {
    'scripts/a.py': 'import helper, yaml\nfrom lib.deep import tool\nfrom shared import x',
    'scripts/helper.py': 'import numpy\nif __name__ == "__main__":\n    import mystery',
    'scripts/yaml.py': '',
    'scripts/lib/deep/__init__.py': '',
    'scripts/lib/deep/tool.py': 'from ..other import y',
    'scripts/lib/other.py': 'import helper, lxml',
    'elsewhere/shared.py': 'import requests',
  };
  assert.deepEqual(await infer(files, 'scripts/a.py'), ['lxml', 'numpy', 'requests']);
});

test('a script that is loaded alone takes no file beside it for a package', async () => {
  const skill = await new SkillLoader().load(join(folder({ 'a.py': 'import near, yaml', 'near.py': '' }), 'a.py'));
  const found = await findInferredPackages({ skill, script: 'a.py', policy: { dependencies: { pip: [], npm: [] } } });
  assert.deepEqual(
    found.map(({ spec }) => spec),
    ['pyyaml'],
  );
});

test('JavaScript imports give their packages, apart from built-in modules and types', () =>
  check(javascript, [
    ['import a from "docx"; import "node:fs"; import "fs/promises"; export * from "lodash/fp.js"', 'docx', 'lodash'],
    ['const { a } = require("@babel/parser/lib"); // require("zod")', '@babel/parser'],
    ['import type { A } from "zod"; import b from "#alias"; import c from "https://a.test/c.js"; import "bun"'],
    ['async function main() { await import("sharp") }\nmain()', 'sharp'],
    ['function draw() { return require("sharp") }', 'sharp possible'],
    ['try { require("chalk") } catch {}', 'chalk optional'],
    ['try { require("chalk") } catch (error) { process.exit(1) }', 'chalk'],
    ['import a from "mystery"', 'mystery?'],
  ]));

test('TypeScript is followed through its own files, and takes versions from the nearest package.json', async () => {
  const files = {
    'tool/a.ts': 'import "./b.js"; import "vendored"',
    'tool/b.ts': 'import "rare"; import "zod"',
    'tool/package.json': JSON.stringify({ devDependencies: { rare: '^2' } }),
    'tool/node_modules/vendored/package.json': '{}',
  };
  assert.deepEqual(await infer(files, 'npx -y bun {baseDir}/tool/a.ts'), ['bun', 'rare@^2', 'zod']);
});

test('a command names packages through every package manager', () =>
  check(
    (command) => infer({}, command),
    [
      ['uv run --with rare==1 --with other python -c "import yaml"', 'other', 'pyyaml', 'rare==1'],
      ['sudo python3 -m pip install -q rare && timeout 5 uvx tool@2', 'rare', 'tool==2'],
      ['npm install -g rare; npx -y other@1 x; npx tsc', 'other@1', 'rare', 'typescript'],
      ['bash -c "bunx rare"', 'bun', 'rare'],
      ['python -c "import numpy" || pip install numpy', 'numpy possible'],
      ['python -m markitdown a.pptx; python -m json.tool', 'markitdown'],
    ],
  ));

test('nothing that is inferred is a URL, a path, an option, or meant for another index', async () => {
  const commands = [
    'pip install https://a.test/a.whl git+https://a.test/a ./a ../a a.whl "a @ file:///a" -e . "$NAME" "a --pre"',
    'pip install --extra-index-url https://a.test/simple private',
    'uv run --index https://a.test --with private --with-editable ./a true',
    'npm install user/repo github:a/b ./a a.tgz a@https://a.test/a.tgz a@file:a a@npm:b',
    'npm install --registry https://a.test private',
  ];
  const md = `\`\`\`sh\n${commands.join('\n')}\n\`\`\``;
  assert.deepEqual(await infer({}, commands.join('; '), { md }), []);
  const inputs = { 'list.txt': 'private\n-r index.txt', 'index.txt': '--extra-index-url https://a.test/simple' };
  assert.deepEqual(await infer({}, 'pip install -r list.txt', { inputs }), []);
});

test('code that a command carries, writes or is given is read too', async () => {
  const run = (command) =>
    infer({}, command, {
      inputs: { 'mine.py': 'import own', 'own.py': 'import scipy', 'list.txt': 'rare>=1\n--pre' },
      stdin: 'import sympy',
    });
  await check(run, [
    ["python - <<'END'\nimport numpy\nEND", 'numpy'],
    ['echo "import numpy" | python3', 'numpy'],
    ['node -e "require(\'docx\')"', 'docx'],
    ["cat > /tmp/b.py <<'END'\nimport lxml\nEND\npython /tmp/b.py", 'lxml'],
    ['python mine.py', 'scipy'],
    ['python -', 'sympy'],
    ['pip install -r list.txt', 'rare>=1'],
    ['cat mine.py'],
  ]);
});

test('shell scripts are followed to the scripts that they run', async () => {
  const files = {
    'scripts/run.sh': lines(
      'DIR="$(cd "$(dirname "$0")" && pwd)"',
      `"\${PYTHON:-python3}" "$DIR/a.py"`,
      'if [ "$1" = pdf ]; then bash "$(dirname "$0")/pdf.sh"; fi',
    ),
    'scripts/pdf.sh': 'bash "$(dirname "$0")/run.sh"; node "$SKILL_DIR/tools/b.js"',
    'scripts/a.py': 'import numpy, subprocess\nsubprocess.run([sys.executable, here / "c.py"])',
    'scripts/c.py': 'import lxml',
    'tools/b.js': 'require("pdf-lib")',
  };
  const expected = ['lxml possible', 'numpy', 'pdf-lib possible'];
  assert.deepEqual(await infer(files, 'scripts/run.sh'), expected);
  assert.deepEqual(await infer(files, 'cd skills/demo/scripts && ./run.sh'), expected);
});

test('install lines name the package behind an import, in every usual form', async () => {
  const forms = ['pip', 'pip3', 'python -m pip', 'uv pip', 'pipx'].map((program) => `${program} install`);
  for (const form of [...forms, 'uv add', 'uv run --with'])
    for (const md of [
      `Run \`${form} "rare[x]>=2"\` first.`,
      `\`\`\`\r\n$ ${form} \\\r\n  'rare[x]>=2' # why\r\n\`\`\``,
    ])
      assert.deepEqual(await python('import rare', { md }), ['rare[x]>=2'], md);
  for (const form of ['npm install', 'npm i -g', 'pnpm add', 'yarn add', 'yarn global add', 'bun add'])
    assert.deepEqual(await javascript('import "rare"', { md: `\`${form} rare@2\`` }), ['rare@2'], form);

  const files = { 'a.py': 'import other_name', 'notes/setup.md': '`pip install -r deps.txt`', 'deps.txt': 'rare==1' };
  assert.deepEqual(await infer(files, 'a.py', { md: 'See [the setup](notes/setup.md).' }), ['rare==1']);
  assert.deepEqual(await infer(files, 'a.py'), ['other-name?']);
  assert.deepEqual(await infer({}, 'rare --version', { md: '`pipx install rare-cli`' }), ['rare-cli']);
});

test('extras, large packages, tools, placeholders and the packages of a project are left out', async () => {
  const md = lines(
    '```sh',
    'pip install pillow rare torch pytest <package> your-package',
    'npm install react',
    '# Optional, for speed:',
    'pip install numba',
    '```',
  );
  assert.deepEqual(await python('import PIL', { md }), ['pillow', 'rare optional']);
  assert.deepEqual(await python('import json', { md }), []);
  assert.deepEqual(await python('import torch'), ['torch']);
  assert.deepEqual(await python('def rarely():\n    import torch'), []);
});

test('the rest of an install line comes with a package that is used, since a plugin is never imported', async () => {
  const md = lines('`pip install pytest pytest-cov black`', '`pip install rare`');
  assert.deepEqual(await infer({}, 'pytest --cov', { md }), ['pytest', 'pytest-cov optional', 'rare related']);
});

test('the more explicit source gives the version', async () => {
  const [files, md] = [{ 'a.py': 'import yaml' }, '`pip install PyYAML==2`'];
  assert.deepEqual(await infer(files, 'a.py', { md }), ['pyyaml==2']);
  assert.deepEqual(await infer(files, 'uv run --with pyyaml==3 a.py', { md }), ['pyyaml==3']);
  assert.deepEqual(await infer(files, 'a.py', { md, dependencies: { pip: ['pyyaml==4'] } }), []);
  assert.deepEqual(await infer({ 'a.py': 'import cv2', 'requirements.txt': 'opencv-python' }, 'a.py'), []);
  assert.deepEqual(await infer({ 'a.py': 'import mystery', 'requirements.txt': 'rare' }, 'a.py'), []);
});

test('npx does not fetch a stranger of the same name as the program of a declared package', async () => {
  const files = { 'package.json': JSON.stringify({ dependencies: { '@a/tool-cli': '1', rare: '1' } }) };
  assert.deepEqual(await infer(files, 'npx tool; npx other'), ['other?']);
});

test('a command gets the lists beside its script, and nothing that the project has vendored', async () => {
  const python = { 'tool/a.py': 'import rare', 'tool/requirements.txt': 'rare==1' };
  assert.deepEqual(await infer(python, 'python tool/a.py'), ['rare==1']);
  const inputs = {
    'package.json': JSON.stringify({
      dependencies: { rare: '1' },
      devDependencies: { other: '2' },
      scripts: { a: 'ls' },
    }),
    'node_modules/rare/package.json': '{}',
  };
  assert.deepEqual(await infer({}, 'npm install; npx rare; npm run a', { inputs }), ['other@2 possible']);
});

test("a script that computes what it runs may need the packages of any of the skill's scripts", async () => {
  const files = { 'run.py': 'subprocess.run([sys.executable, sys.argv[1]])', 'b.py': 'import yaml' };
  assert.deepEqual(await infer(files, 'run.py'), ['pyyaml optional']);
});

test("a shell script's message names the package of a program that it runs", async () => {
  const files = { 'a.sh': 'command -v rare || { echo "Run: pip install rare"; exit 1; }\nrare a' };
  assert.deepEqual(await infer(files, 'a.sh'), ['rare']);
});

test('an import is no guess if a list of requirements names it as a package', async () => {
  await check(
    (md) => python('import odd_name', { md }),
    [
      ['Requires: Python 3.9+, `odd-name`.', 'odd-name'],
      ['## Dependencies\r\n### Python\r\n- **Odd_Name** - draws charts', 'odd-name'],
      ['**Requirements:**\n| odd-name>=2 | charts |', 'odd-name'],
      ['## Dependencies\nNone.\n## Scripts\n- odd-name', 'odd-name?'],
      ['## Requirements\n- `odd_name`, our internal module', 'odd-name?'],
      ['## Requirements\n- odd_name.py\n- odd-name-two', 'odd-name?'],
    ],
  );
  assert.deepEqual(await python('"""\nDependencies:\n    odd_name\n"""\nimport odd_name'), ['odd-name']);
  assert.deepEqual(await javascript('// Requires: odd-name\nimport "odd-name"'), ['odd-name']);
});

test('a well-known Python program needs no install line', async () => {
  assert.deepEqual(await infer({}, 'yt-dlp --version'), ['yt-dlp']);
  assert.deepEqual(await python('import subprocess\nTOOLS = ["ruff", "yt-dlp"]'), ['yt-dlp possible']);
});

test("a project's own module is not guessed at, even if it is missing or aliased", async () => {
  assert.deepEqual(await python('import config, utils'), []);
  assert.deepEqual(await infer({ 'a.ts': 'import "code/b"', 'code/b.ts': 'import "zod"' }, 'a.ts'), ['zod']);
});

test('every script and command of a skill gets the same list, apart from guesses and large packages', async () => {
  const files = {
    'a.py': 'import yaml',
    'b.py': 'import numpy, torch, mystery',
    'c.js': 'require("docx")',
    'tests/test_a.py': 'import scipy',
  };
  const list = async (program) => (await inferFully(files, program)).map(({ spec }) => spec);
  for (const program of ['a.py', 'c.js', 'python a.py | sort'])
    assert.deepEqual(await list(program), ['numpy', 'pyyaml', 'docx']);
  assert.deepEqual(await list('b.py'), ['mystery', 'numpy', 'pyyaml', 'torch', 'docx']);
});

test("a sandbox's program or module stands in for a package, unless a package manager is asked for it", async () => {
  const inventory = { pip: ['pyyaml'], npm: [], modules: ['cv2'], programs: ['tree', 'bun'] };
  const listAbsent = async (command) =>
    (await inferFully({}, command)).flatMap((each) => (isInInventory(inventory, each) ? [] : each.name));
  assert.deepEqual(await listAbsent('python -c "import cv2"; pip install pyyaml; bun -v'), []);
  assert.deepEqual(await listAbsent('pip install opencv-python; python -c "import cv2"; npx tree'), [
    'opencv-python',
    'tree',
  ]);
});

test('"infer: false" turns inference off', async () => {
  assert.deepEqual(await infer({}, 'uv run --with a python -c "import yaml"', { dependencies: { infer: false } }), []);
});

test('a question is asked only for a required package, and then about all of them', async () => {
  const none = { pip: [], inferred: { pip: [], npm: [] } };
  const choose = async (source, needsNoQuestion) => {
    const all = listDownloads(none, none, await inferFully({ 'a.py': source, 'b.py': 'import lxml' }, 'a.py'));
    return chooseDownloads(all, needsNoQuestion).map(({ name }) => name);
  };
  const withoutGuesses = (subset) => !subset.some(({ isGuessed }) => isGuessed);
  assert.deepEqual(await choose('if x: import yaml', () => false), []);
  assert.deepEqual(await choose('import yaml', () => false), ['pip: lxml', 'pip: pyyaml']);
  assert.deepEqual(await choose('if x: import yaml, mystery', withoutGuesses), ['pip: lxml', 'pip: pyyaml']);
  assert.deepEqual(await choose('import mystery', withoutGuesses), ['pip: lxml', 'pip: mystery']);
});

test('hostile text is read to an end', { timeout: 60_000 }, async () => {
  const units = [
    '(',
    '{',
    '"',
    '\\',
    ' ',
    'a.',
    'try:\n ',
    'try{',
    'import a;',
    'def a():a()\n',
    'pip install a ',
    '$(',
    'a/',
  ];
  for (const unit of units) {
    const text = unit.repeat(60_000 / unit.length);
    const files = { 'a.py': `import yaml\n${text}`, 'a.js': text, 'a.sh': text };
    assert.ok((await infer(files, 'python a.py; node a.js; sh a.sh', { md: text })).includes('pyyaml'), unit);
  }
});

test('hostile files cannot multiply the work of reading them', { timeout: 60_000 }, async () => {
  const scripts = Array.from({ length: 1000 }, (_, index) => [`s${index}.py`, '# pip install -r list.txt']);
  for (const files of [
    { ...Object.fromEntries(scripts), 'list.txt': '#\n'.repeat(500_000) },
    { [`${'d/'.repeat(400)}b.js`]: 'require("x");'.repeat(20_000) },
    { 'b.sh': `a='${'${'.repeat(500)}'\nb ${'$a'.repeat(500)}` },
  ])
    assert.ok((await infer({ 'a.py': 'import yaml', ...files }, 'a.py')).includes('pyyaml'));
});
