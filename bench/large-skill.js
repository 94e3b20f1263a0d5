/** What a skill of many files, or a call with much output, costs the host's other callers. */
import { mkdirSync, mkdtempDisposableSync, readFileSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { monitorEventLoopDelay } from 'node:perf_hooks';
import { setTimeout as sleep } from 'node:timers/promises';
import { createSandbox, dataOf } from './product.js';
import { figure, target } from './report.js';
import { startServer } from './serve/server.js';
import { skillFile } from './warm/contender.js';

const [FILES, FILES_PER_FOLDER] = [20_000, 100];
const [ROUNDS, ROUND_MS] = [5, 400];

/** @typedef {(skill: string, input: unknown) => Promise<import('../src/index.ts').Envelope>} Call */

/** @type {(dir: string, name: string, files: number) => string} */
function writeSkill(dir, name, files) {
  const path = join(dir, name);
  mkdirSync(path, { recursive: true });
  writeFileSync(join(path, 'skill.yaml'), `name: ${name}\n`);
  writeFileSync(join(path, 'index.js'), readFileSync(skillFile('add.js')));
  for (let index = 0; index < files - 2; index++) {
    const folder = join(path, 'data', String(Math.floor(index / FILES_PER_FOLDER)));
    if (index % FILES_PER_FOLDER === 0) mkdirSync(folder, { recursive: true });
    writeFileSync(join(folder, `${index}.txt`), `${index}\n`);
  }
  return path;
}

/** @type {(call: Call, skill: string, ms: number) => Promise<number>} */
async function countCalls(call, skill, ms) {
  let calls = 0;
  for (const end = performance.now() + ms; performance.now() < end; calls++)
    if (Object(dataOf(await call(skill, { a: calls, b: 2 }))).sum !== calls + 2) throw new Error('A sum is wrong.');
  return calls;
}

/**
 * Returns the calls a second of the other caller and of its neighbour, for each of the neighbour's skills.
 * @type {(call: Call, skills: string[]) => Promise<number[][]>}
 */
async function compare(call, skills) {
  const counts = skills.map(() => [0, 0]);
  for (const skill of skills) for (let n = 0; n < 3; n++) await call(skill, { a: n, b: 2 });
  for (let round = -1; round < ROUNDS; round++)
    for (const [index, skill] of skills.entries()) {
      const made = await Promise.all(['other', skill].map((each) => countCalls(call, each, ROUND_MS)));
      if (round >= 0) counts[index] = made.map((calls, caller) => calls + Number(counts[index]?.[caller]));
    }
  return counts.map((pair) => pair.map((calls) => (1000 * calls) / (ROUNDS * ROUND_MS)));
}

/** @returns {Promise<import('./report.js').Report>} */
export async function largeSkill() {
  using root = mkdtempDisposableSync(join(tmpdir(), 'sandbox-bench-'));
  const skills = join(root.path, 'skills');
  writeSkill(skills, 'other', 2);
  const paths = [writeSkill(skills, 'small', 2), writeSkill(skills, 'large', FILES)];
  const sandbox = await createSandbox({ skills: [skills] });
  await sandbox.catalog.add(writeSkill(root.path, 'stored-small', 2));
  await sandbox.catalog.add(writeSkill(root.path, 'stored-large', FILES));
  const server = await startServer(['--skills', skills]);
  /** @type {Call} */
  const exec = (skill, input) => sandbox.exec(skill, { input });
  const results = Object.entries({
    'library, skills folder': await compare(exec, ['small', 'large']),
    'library, by path': await compare(exec, paths),
    'library, stored': await compare(exec, ['stored-small', 'stored-large']),
    'HTTP, skills folder': await compare(server.call, ['small', 'large']),
    'HTTP, stored': await compare(server.call, ['stored-small', 'stored-large']),
  }).map(([name, [[small = 0] = [], [large = 0, own = 0] = []]]) => ({ name, small, large, own }));
  await Promise.all([sandbox.close(), server.stop()]);
  return {
    title: `Another caller's calls a second, beside a skill of ${FILES} files`,
    table: [
      ['Called through', 'Beside 2 files', `Beside ${FILES}`, 'The large skill itself'],
      ...results.map(({ name, small, large, own }) => [name, ...[small, large, own].map(figure)]),
    ],
    notes: [],
    targets: results.map(({ name, small, large }) => target(name, large / small, 'at least', 0.8)),
  };
}

/** Each is close to a default limit. */
const OUTPUTS = {
  'A small result': 'export default () => 1',
  'A text of 1 MB': "export default () => 'some words '.repeat(90_000)",
  '20,000 objects, 1 MB':
    "export default () => Array.from({ length: 20_000 }, (_, id) => ({ id, name: 'row ' + id, share: id / 8 }))",
  'The same, with e-mail addresses':
    "export default () => Array.from({ length: 20_000 }, (_, id) => ({ id, to: id + '@a.test', share: id / 8 }))",
  '20,000 lines on stdout, 1 MB': "for (let n = 0; n < 20_000; n++) console.log('line', n, 'x'.repeat(36))",
  '9,000 files, saved': "for (let n = 0; n < 9000; n++) require('fs').writeFileSync(n + '.txt', 'file ' + n)",
  'A file of 60 MB, saved': "require('fs').writeFileSync('large', Buffer.alloc(60e6, 1))",
};

/**
 * Returns the medians of the longest stall, of the event loop's busy time and of the whole time, in ms.
 * @param {(round: number) => Promise<import('../src/index.ts').Envelope>} call
 */
async function measureStalls(call, rounds = 5) {
  /** @type {number[][]} */
  const samples = [];
  for (let round = 0; round < rounds; round++) {
    const delay = monitorEventLoopDelay({ resolution: 1 });
    delay.enable();
    await sleep(5);
    const [start, before] = [performance.now(), performance.eventLoopUtilization()];
    dataOf(await call(round));
    const times = [performance.eventLoopUtilization(before).active, performance.now() - start];
    await sleep(5);
    delay.disable();
    samples.push([delay.max / 1e6, ...times]);
  }
  const columns = [0, 1, 2].map((column) => samples.map((sample) => Number(sample[column])).sort((a, b) => a - b));
  return columns.map((values) => figure(Number(values[rounds >> 1])));
}

/** @returns {Promise<import('./report.js').Report>} */
export async function stalls() {
  using root = mkdtempDisposableSync(join(tmpdir(), 'sandbox-bench-'));
  const sandbox = await createSandbox();
  const table = [['Call', 'Longest stall, ms', 'Event loop busy, ms', 'Whole call, ms']];
  for (const [index, [name, source]] of Object.entries(OUTPUTS).entries()) {
    const path = join(root.path, `${index}.js`);
    writeFileSync(path, source);
    table.push([name, ...(await measureStalls((round) => sandbox.exec(path, { outDir: `${path}-${round}` })))]);
  }
  const heavy = writeSkill(root.path, 'heavy', 2);
  writeFileSync(join(heavy, 'data'), Buffer.alloc(100e6, 1));
  const skills = { [`${FILES} files`]: writeSkill(root.path, 'large', FILES), '100 MB': heavy };
  for (const [size, path] of Object.entries(skills)) {
    const call = () => sandbox.exec(path, { input: { a: 1, b: 2 } });
    /** @param {number} round */
    const callEdited = (round) => {
      writeFileSync(join(path, 'edit'), String(round));
      return sleep(30).then(call);
    };
    table.push([`A skill of ${size}, after an edit`, ...(await measureStalls(callEdited, 3))]);
    table.push([`A skill of ${size}, unchanged`, ...(await measureStalls(call))]);
  }
  await sandbox.close();
  return { title: "What one call takes of the host's event loop", table, notes: [], targets: [] };
}
