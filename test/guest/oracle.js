/** Runs small programs both in plain Node and in the isolate, and requires the same stdout, exit code and files. */
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { readdirSync, readFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import { describe, test } from 'node:test';
import { folder, openSandbox } from '../support/sandbox.js';

const ARGS = ['--name', 'two words', 'é'];
const STDIN = 'first line\nsecond ✓\n';
const ENV = { TZ: 'UTC', GREETING: 'hello' };

/** What a program is given. The wording of most errors is Node's own, so only their kind and code are printed. */
function tools(require) {
  const failed = (error) => console.log('threw', error.name, error.code);
  return {
    require,
    show(...attempts) {
      for (const attempt of attempts) {
        try {
          console.log(attempt());
        } catch (error) {
          failed(error);
        }
      }
    },
    /** For errors whose wording matters. */
    async explain(...attempts) {
      for (const attempt of attempts)
        await Promise.try(attempt).then(console.log, (error) => console.log(error.name, error.code, error.message));
    },
    async settle(...attempts) {
      for (const attempt of attempts) await Promise.try(attempt).then(console.log, failed);
    },
  };
}

async function inNode(path, env) {
  const cwd = folder();
  const child = spawn(process.execPath, [path, ...ARGS], { cwd, env, stdio: ['pipe', 'pipe', 'ignore'] });
  child.stdin.on('error', () => {}).end(STDIN);
  const [chunks, [exitCode]] = await Promise.all([child.stdout.toArray(), once(child, 'close')]);
  const files = readdirSync(cwd, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map(({ parentPath, name }) => join(parentPath, name))
    .map((file) => `${relative(cwd, file)} ${createHash('sha256').update(readFileSync(file)).digest('hex')}`);
  return { stdout: Buffer.concat(chunks).toString().replaceAll(cwd, '/scratch'), exitCode, files: files.sort() };
}

const sandbox = await openSandbox();

/** A program is a function. One that is known to differ is `{ program, node, isolate }`, with what each side prints. */
export function compareWithNode(area, programs, { env: more, allowHosts } = {}) {
  const entries = Object.entries(programs).map(([name, given]) => [
    name,
    given.program ?? given,
    given.program && given,
  ]);
  const env = { ...ENV, ...more };
  // One skill holds them all, so that one worker serves them all.
  const root = folder(
    Object.fromEntries(entries.map(([, program], index) => [`${index}.cjs`, `(${program})((${tools})(require));`])),
  );
  describe(area, () => {
    for (const [index, [name, , known]] of entries.entries()) {
      test(name, async () => {
        const path = join(root, `${index}.cjs`);
        const [node, { meta, error }] = await Promise.all([
          inNode(path, env),
          sandbox.exec(path, { root, args: ARGS, stdin: STDIN, env, allowHosts }),
        ]);
        const files = meta.files.map((file) => `${file.path} ${file.sha256}`).sort();
        const isolate = { stdout: meta.logs.stdout, exitCode: meta.exitCode, files };
        if (known) return assert.deepEqual([node.stdout.trim(), isolate.stdout.trim()], [known.node, known.isolate]);
        assert.notEqual(node.stdout, '', 'a program that prints nothing compares nothing');
        assert.deepEqual(
          { ...isolate, stdout: isolate.stdout.split('\n') },
          { ...node, stdout: node.stdout.split('\n') },
        );
        assert.equal(error?.code, node.exitCode === 0 ? undefined : 'SKILL_ERROR');
      });
    }
  });
}
