/** Compares random programs in the sandbox with the same programs run directly. `FUZZ_SEED` picks other programs. */
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { cpSync } from 'node:fs';
import { test } from 'node:test';
import * as fc from 'fast-check';
import { folder, openSandbox, script } from '../support/sandbox.js';
import { inProject, snapshot } from './support.js';

const seed = Number(process.env.FUZZ_SEED ?? 1);
const scale = Number(process.env.FUZZ_SCALE ?? 1);
const sandbox = await openSandbox();

/** There are few names, so that steps often touch the same files. */
const path = fc.array(fc.constantFrom('a', 'b', 'é c'), { minLength: 1, maxLength: 3 }).map((names) => names.join('/'));
const step = fc.tuple(
  fc.constantFrom('write', 'write', 'append', 'mkdir', 'mkdir', 'remove', 'move', 'move', 'link', 'empty'),
  path,
  path,
  fc.nat(9),
);
const steps = fc.array(step, { minLength: 4, maxLength: 14, size: 'max' });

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
  },
  'skill.sh': {
    program: 'bash',
    start: 'exec 2>/dev/null',
    line: (code) => `${code} || echo failed`,
    write: (to, _, text) => `echo ${text} > '${to}'`,
    append: (to, _, text) => `sed -i '$a${text}' '${to}'`,
    empty: (to, from) => `cp -RP '${from}' '${to}'`,
    mkdir: (to) => `mkdir -p '${to}'`,
    remove: (to) => `rm -r '${to}'`,
    move: (from, to) => `mv '${from}' '${to}'`,
    link: (at, target) => `ln -s '${target}-file' '${at}'`,
  },
};

function programOf(name, list) {
  const language = LANGUAGES[name];
  const file = script(
    [language.start, ...list.map(([op, ...args]) => language.line(language[op](...args))), ''].join('\n'),
    name,
  );
  return { file, runIn: (cwd) => execFileSync(language.program, [file], { cwd, encoding: 'utf8' }) };
}

function matchesDirectRun(name, backend, runs) {
  let changed = 0;
  const property = fc.asyncProperty(steps, steps, async (setup, work) => {
    const [project, copy] = [folder({ 'a/a': 'old\n', 'a/b/a': 'old\n', b: 'old\n' }), folder()];
    programOf('skill.sh', setup).runIn(project);
    cpSync(project, copy, { recursive: true, verbatimSymlinks: true });
    const [before, { file, runIn }] = [snapshot(project), programOf(name, work)];
    const printed = runIn(copy);

    const { error, meta } = await inProject(sandbox, project, file, { backend });
    assert.deepEqual([error, meta.logs.stdout, snapshot(project)], [null, printed, snapshot(copy)]);
    if (!meta.changes) return;
    changed++;
    await sandbox.changes.undo(meta.executionId);
    assert.deepEqual(snapshot(project), before);
    await sandbox.changes.apply(meta.executionId);
    assert.deepEqual(snapshot(project), snapshot(copy));
  });
  return fc
    .assert(property, { seed, numRuns: runs * scale, endOnFailure: !process.env.FUZZ_SEED })
    .then(() => assert.ok(changed > (runs * scale) / 2, `${changed} changed`));
}

test('a program in the isolate leaves the same files as a direct run, and undo restores the originals', () =>
  matchesDirectRun('skill.cjs', 'isolate', 60));

test('shell commands leave the same files as a direct run, and undo restores the originals', () =>
  matchesDirectRun('skill.sh', 'native', 40));
