/** Compares random programs in the sandbox with the same programs run directly. `FUZZ_SEED` picks other programs. */
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import * as fc from 'fast-check';
import { processTest } from '../support/engine.js';
import { folder, openSandbox, script } from '../support/sandbox.js';
import { inProject, snapshot } from './support.js';

const seed = Number(process.env.FUZZ_SEED ?? 1);
const scale = Number(process.env.FUZZ_SCALE ?? 1);
const sandbox = await openSandbox();

/** There are few names, so that steps often touch the same files. */
const path = fc.array(fc.constantFrom('a', 'b', 'é c'), { minLength: 1, maxLength: 3 }).map((names) => names.join('/'));
const FILE_OPS = ['write', 'write', 'append', 'mkdir', 'mkdir', 'remove', 'move', 'move', 'link', 'empty', 'chmod'];
const GIT_OPS = {
  add: (to) => `git add '${to}'`,
  commit: (_to, _from, text) => `git add -A && git commit -qm ${text}`,
  commitTracked: (_to, _from, text) => `git commit -qam ${text}`,
  amend: (_to, _from, text) => `git commit -qa --amend -m ${text}`,
  gitMove: (from, to) => `git mv '${from}' '${to}'`,
  gitRemove: (to) => `git rm -qrf '${to}'`,
  branch: (_to, _from, text) => `git checkout -qb b${text % 3} || git checkout -q b${text % 3}`,
  merge: (_to, _from, text) => `git merge -q --no-edit b${text % 3} >/dev/null`,
  tag: (_to, _from, text) => `git tag -a -m ${text} t${text}`,
  stash: (_to, _from, text) => (text % 3 ? 'git stash -qu' : 'git stash pop -q >/dev/null'),
  reset: (_to, _from, text) => `git reset -q --hard HEAD~${text % 2}`,
  clean: () => 'git clean -qfd',
  status: () => 'git status --porcelain && git log --format=%H',
};
const stepsOf = (ops) =>
  fc.array(fc.tuple(fc.constantFrom(...ops), path, path, fc.nat(9)), { minLength: 4, maxLength: 14, size: 'max' });
const steps = stepsOf(FILE_OPS);
const gitSteps = stepsOf([...FILE_OPS, ...Object.keys(GIT_OPS), 'commit', 'gitMove']);

/** Each step may fail, as when a file is where a folder should be. It must then fail in the same way on both sides. */
const LANGUAGES = {
  'skill.cjs': {
    program: process.execPath,
    start: "const fs = require('fs');",
    line: (code) => `try { ${code}; } catch (error) { console.log(error.code); }`,
    write: (to, _, text) => `fs.writeFileSync('${to}', '${text}')`,
    append: (to, _, text) => `fs.appendFileSync('${to}', '${text}')`,
    empty: (to) => `fs.truncateSync('${to}')`,
    mkdir: (to) => `try { fs.mkdirSync('${to}', { recursive: true }); } catch {}`,
    remove: (to) => `try { fs.rmSync('${to}', { recursive: true }); } catch {}`,
    move: (from, to) => `try { fs.renameSync('${from}', '${to}'); } catch {}`,
    link: (at, target) => `fs.symlinkSync('${target}-file', '${at}')`,
    chmod: (to) => `if (fs.statSync('${to}').isFile()) fs.chmodSync('${to}', 0o744)`,
  },
  'skill.sh': {
    program: 'bash',
    // With fixed dates, equal commits have equal ids.
    start: 'exec 2>/dev/null; export GIT_{AUTHOR,COMMITTER}_DATE=2020-01-01T00:00Z',
    line: (code) => `${code} || echo failed`,
    write: (to, _, text) => `echo ${text} > '${to}'`,
    append: (to, _, text) => `sed -i '$a${text}' '${to}'`,
    // How far `cp` gets with a folder that it copies into itself depends on the order of the inodes.
    empty: (to, from) => (`${to}/`.startsWith(`${from}/`) ? 'true' : `cp -RP '${from}' '${to}'`),
    mkdir: (to) => `mkdir -p '${to}'`,
    remove: (to) => `rm -r '${to}'`,
    move: (from, to) => `mv '${from}' '${to}'`,
    link: (at, target) => `ln -s '${target}-file' '${at}'`,
    chmod: (to) => `chmod u+x '${to}'`,
    ...GIT_OPS,
  },
};

const env = { PATH: process.env.PATH, HOME: folder(), LANG: 'C.UTF-8' };

function programOf(name, list) {
  const language = LANGUAGES[name];
  const file = script(
    [language.start, ...list.map(([op, ...args]) => language.line(language[op](...args))), ''].join('\n'),
    name,
  );
  return { file, runIn: (cwd) => execFileSync(language.program, [file], { cwd, encoding: 'utf8', env }) };
}

const FILES = { 'a/a': 'old\n', 'a/b/a': 'old\n', b: 'old\n' };

/** Each kind of project can `create` one from random steps, `describe` its state, and `run` a skill in it. */
const PLAIN = {
  steps,
  create(setup) {
    const project = folder(FILES);
    programOf('skill.sh', setup).runIn(project);
    return project;
  },
  describe: snapshot,
  run: (workspace, skill, backend) => sandbox.exec(skill, { workspace, backend }),
};
const COPIED = { ...PLAIN, run: (project, skill, backend) => inProject(sandbox, project, skill, { backend }) };
const bash = (cwd, command) => execFileSync('bash', ['-ec', command], { cwd, encoding: 'utf8', env });
const REPOSITORY = {
  ...PLAIN,
  steps: gitSteps,
  /** It has a secret that git tracks and one that git ignores. Every other project is a linked worktree. */
  create(setup) {
    const top = folder();
    cpSync(folder({ ...FILES, '.npmrc': 'token', '.gitignore': '.env\n' }), join(top, 'main'), { recursive: true });
    bash(
      join(top, 'main'),
      `export GIT_{AUTHOR,COMMITTER}_DATE=2020-01-01T00:00Z; git init -qb main
      git config user.name A; git config user.email a@example.com; git add -A; git commit -qm first; git worktree add -q ../linked`,
    );
    const project = join(top, setup.length % 2 ? 'linked' : 'main');
    bash(project, 'echo secret > .env');
    programOf('skill.sh', setup).runIn(project);
    return project;
  },
  describe: (project) => ({
    files: Object.entries(snapshot(project)).filter(([path]) => !/^\.git(\/|$)/.test(path)),
    git: bash(
      project,
      `git fsck --no-dangling 2>&1; git for-each-ref; git ls-files -stv; git stash list --format=%H
      git --no-optional-locks status --porcelain --branch`,
    ),
  }),
};

function matchesDirectRun(kind, name, backend, runs) {
  let changed = 0;
  const property = fc.asyncProperty(kind.steps, kind.steps, async (anySetup, work) => {
    // A replaced file keeps its mode, which in a direct run it may not. So no file starts with another mode.
    const setup = anySetup.filter(([op]) => op !== 'chmod');
    const [project, copy] = [kind.create(setup), kind.create(setup)];
    const [before, { file, runIn }] = [kind.describe(project), programOf(name, work)];
    const printed = runIn(copy);
    const after = kind.describe(copy);

    const { error, meta } = await kind.run(project, file, backend);
    assert.deepEqual([error, meta.logs.stdout, kind.describe(project)], [null, printed, after]);
    if (!meta.changes) return;
    changed++;
    await sandbox.changes.undo(meta.executionId);
    assert.deepEqual(kind.describe(project), before);
    await sandbox.changes.apply(meta.executionId);
    assert.deepEqual(kind.describe(project), after);
  });
  return fc
    .assert(property, { seed, numRuns: runs * scale, endOnFailure: !process.env.FUZZ_SEED })
    .then(() => assert.ok(changed > (runs * scale) / 2, `${changed} changed`));
}

test('on copied files, a program in the isolate leaves what a direct run does, and undo restores the originals', () =>
  matchesDirectRun(COPIED, 'skill.cjs', 'isolate', 30));

test('on copied files, so do shell commands', () => matchesDirectRun(COPIED, 'skill.sh', 'native', 10));

test('in a workspace, so does a program in the isolate', () => matchesDirectRun(PLAIN, 'skill.cjs', 'isolate', 30));

test('in a workspace, so does the same program in Node', () => matchesDirectRun(PLAIN, 'skill.cjs', 'native', 10));

processTest('in a repository or a worktree, so do file and git commands', (backend) =>
  matchesDirectRun(REPOSITORY, 'skill.sh', backend, backend === 'native' ? 12 : 8),
);
