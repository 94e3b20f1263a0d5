/** What the command lines of package managers ask for. */
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { parseManagerCommand } from '../../src/packages/manager-command.ts';

const parse = (line) => parseManagerCommand(line.split(' '));

test('a command line gives the packages that it asks for, and the command that it runs', () => {
  for (const [line, expected] of Object.entries({
    'pip3 -q install -qU a b==1 --index-url u': { action: 'install', packages: ['a', 'b==1'] },
    '/usr/bin/python3.11 -u -m pip install -rone.txt --requirement=two.txt -e .': {
      packages: ['.'],
      requirementFiles: ['one.txt', 'two.txt'],
    },
    'uv pip install --system --python 3.11 a[x]': { packages: ['a[x]'], python: '3.11' },
    'uv pip sync r.txt': { packages: [], requirementFiles: ['r.txt'] },
    'uv --directory d run --with a[x,y],b>1,<2,c -w d s.py --with e': {
      packages: ['a[x,y]', 'b>1,<2', 'c', 'd'],
      command: ['s.py', '--with', 'e'],
      directory: 'd',
      usesProject: true,
    },
    'uv run --script s --help': { command: ['s', '--help'], usesProject: false },
    'uv run --project p -m a.b -q': { command: ['python', '-m', 'a.b', '-q'], project: 'p' },
    'uv sync --extra x': { action: 'sync', usesProject: true },
    'uv venv -p 3.11 env': { action: 'venv', command: ['env'], python: '3.11' },
    'uvx a[x]@1.2 -p 1': { action: 'exec', packages: ['a[x]==1.2'], command: ['a', '-p', '1'] },
    'uv tool run --from a@latest b c': { packages: ['a'], command: ['b', 'c'] },
    'pipx run --spec a==1 b': { packages: ['a==1'], command: ['b'] },
    'npm --prefix d ci': { action: 'install', packages: [], project: 'd', usesProject: true },
    'npm i -g a @s/b@^1': { packages: ['a', '@s/b@^1'], usesProject: false },
    'npx -y @s/a@1 -p x': { action: 'exec', packages: ['@s/a@1'], command: ['@s/a', '-p', 'x'] },
    'npx -p a --package=b c d': { packages: ['a', 'b'], command: ['c', 'd'] },
    'npm exec a --yes -- -x': { packages: ['a'], command: ['a', '-x'] },
    'bunx --bun a b': { manager: 'bun', packages: ['a'], command: ['a', 'b'] },
    'pnpm dlx a': { manager: 'pnpm', action: 'exec', packages: ['a'] },
  })) {
    const parsed = parse(line);
    assert.deepEqual(Object.fromEntries(Object.keys(expected).map((key) => [key, parsed[key]])), expected, line);
  }
});

test('a command line that needs no package gives nothing', () => {
  const lines = [
    'pip list',
    'pip install --help',
    'npm run install',
    'bun a.ts install',
    'python a.py -m pip install b',
  ];
  for (const line of [...lines, 'uvx', 'uv pip list', 'constructor install a'])
    assert.equal(parse(line), undefined, line);
});
