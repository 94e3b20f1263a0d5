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

/** Helpers that every program can use. Error messages may differ from Node's, so only type and code are printed. */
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

async function inNode(root, path, env, flags = []) {
  const cwd = folder();
  const child = spawn(process.execPath, [...flags, path, ...ARGS], {
    cwd,
    env,
    stdio: ['pipe', 'pipe', 'ignore'],
    timeout: 60_000,
  });
  child.stdin.on('error', () => {}).end(STDIN);
  const [chunks, [exitCode]] = await Promise.all([child.stdout.toArray(), once(child, 'close')]);
  const files = readdirSync(cwd, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map(({ parentPath, name }) => join(parentPath, name))
    .map((file) => `${relative(cwd, file)} ${createHash('sha256').update(readFileSync(file)).digest('hex')}`);
  const stdout = Buffer.concat(chunks).toString().replaceAll(cwd, '/scratch').replaceAll(root, '/skill');
  return { stdout, exitCode, files: files.sort() };
}

const sandbox = await openSandbox();

const sourceOf = (program) => `(${program})((${tools})(require));`;

/**
 * Runs the file at `path` in the skill `root` in both runtimes. `known` is each one's output, if they differ. Node gets
 * a flag so that it supports enums and parameter properties, and maps stack traces to the source.
 */
export async function compareFile(root, path, { env: more, allowHosts, known, nodeResult } = {}) {
  const env = { ...ENV, ...more };
  // The import scan would send some of the known differences to a container.
  const backend = known ? 'isolate' : 'auto';
  const [node, { meta, error }] = await Promise.all([
    nodeResult ?? inNode(root, path, env, /\.[mc]?ts$/.test(path) ? ['--experimental-transform-types'] : []),
    sandbox.exec(path, { root, args: ARGS, stdin: STDIN, env, allowHosts, backend }),
  ]);
  assert.equal(meta.backend, 'isolate', error?.message);
  const files = meta.files.flatMap(({ path, sha256, link }) => (link ? [] : `${path} ${sha256}`)).sort();
  const isolate = { stdout: meta.logs.stdout, exitCode: meta.exitCode, files };
  if (known) return assert.deepEqual([node.stdout.trim(), isolate.stdout.trim()], [known.node, known.isolate]);
  assert.notEqual(node.stdout, '', 'a program that prints nothing compares nothing');
  const surprise = meta.exitCode === node.exitCode ? undefined : (error?.details.stack ?? error?.message);
  assert.deepEqual(
    { ...isolate, stdout: isolate.stdout.split('\n'), surprise },
    { ...node, stdout: node.stdout.split('\n'), surprise: undefined },
  );
  assert.equal(error?.code, node.exitCode === 0 ? undefined : 'SKILL_ERROR');
  return node;
}

/** A function is one CommonJS file. A set of files has a folder of its own, and its first file is the entry. */
function filesOf(program, index) {
  if (typeof program === 'function') return [[`${index}.cjs`, sourceOf(program)]];
  return Object.entries(program).map(([name, content]) => [
    `${index}/${name}`,
    typeof content === 'function' ? sourceOf(content) : typeof content === 'string' ? content : JSON.stringify(content),
  ]);
}

/**
 * A program is a function, or a map from paths to files (text, a function, or a JSON value). A known difference is `{
 * program, node, isolate }` with each runtime's output, or null if no program can show it.
 */
export function compareWithNode(area, programs, options) {
  const shown = Object.entries(programs).filter(([, given]) => given !== null);
  const entries = shown.map(([name, given], index) => ({
    name,
    files: filesOf(given.program ?? given, index),
    known: given.program && given,
  }));
  // All programs are in one skill, so that they share one worker.
  const root = folder(Object.fromEntries(entries.flatMap(({ files }) => files)));
  describe(area, () => {
    for (const { name, files, known } of entries)
      test(name, () => compareFile(root, join(root, files[0][0]), { ...options, known }));
  });
}
