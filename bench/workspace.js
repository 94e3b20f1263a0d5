/** A native call that writes one file, in an empty project and in projects of 50,000 files. */
import { execFileSync } from 'node:child_process';
import { mkdirSync, mkdtempDisposableSync, readFileSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { commandsIn } from './command.js';
import { createSandbox, dataOf, SANDBOX } from './product.js';
import { race } from './race.js';
import { median, target, timings } from './report.js';

const PLAN = { warmUps: 2, rounds: 12, pauseMs: 100 };
const FILE_COUNT = 50_000;
const SKILL = join(import.meta.dirname, 'skills/add-to-file.py');

/** Gives the path of the nth file, in a tree where each folder has up to ten subfolders. @param {number} perFolder */
const nested = (perFolder) => (/** @type {number} */ n) =>
  `${Array.from(String(Math.floor(n / perFolder)), (digit) => `part-${digit}`).join('/')}/module-${n}.js`;

/** @type {Record<string, ((n: number) => string) | undefined>} */
const SHAPES = {
  empty: undefined,
  'one folder': (n) => `module-${n}.js`,
  '500 folders': nested(100),
  '5,000 folders': nested(10),
  '25,000 folders': nested(2),
};

/**
 * The files are in git's index. They have one content, so that git's objects add nothing to their number.
 * @param {string} dir
 * @param {((n: number) => string) | undefined} pathOf
 */
function createProject(dir, pathOf) {
  mkdirSync(dir);
  if (!pathOf) return;
  for (let n = 0; n < FILE_COUNT; n++) {
    mkdirSync(dirname(join(dir, pathOf(n))), { recursive: true });
    writeFileSync(join(dir, pathOf(n)), '');
  }
  for (const args of [['init'], ['add', '.']]) execFileSync('git', args, { cwd: dir, stdio: 'ignore' });
  writeFileSync(join(dir, '.env'), 'TOKEN=1\n');
}

/**
 * The answer is the file that was saved in the project. A warning would mean that the call got a copy.
 * @param {string} dir
 * @param {import('../src/index.ts').Envelope} envelope
 */
function readAnswer(dir, envelope) {
  dataOf(envelope);
  if (envelope.meta.warnings?.length) throw new Error(envelope.meta.warnings.join(' '));
  return JSON.parse(readFileSync(join(dir, 'sum.json'), 'utf8'));
}

/** @type {Record<string, (name: string, dir: string) => import('./race.js').Contender>} */
const ENTRY_POINTS = {
  library: (name, workspace) => ({
    name,
    async start() {
      const sandbox = await createSandbox();
      return {
        add: async ({ a, b }) =>
          readAnswer(workspace, await sandbox.exec(SKILL, { backend: 'native', workspace, args: [`${a}`, `${b}`] })),
        stop: () => sandbox.close(),
      };
    },
  }),
  'sandbox exec': (name, dir) =>
    commandsIn({ cwd: dir, env: process.env })(
      name,
      [process.execPath, SANDBOX, 'exec', SKILL, '--backend', 'native', '--workspace', '.', '--'],
      (stdout) => readAnswer(dir, JSON.parse(stdout)),
    ),
};

/** @returns {Promise<import('./report.js').Report>} */
export async function workspace() {
  using temp = mkdtempDisposableSync(join(tmpdir(), 'sandbox-bench-'));
  for (const [shape, pathOf] of Object.entries(SHAPES)) createProject(join(temp.path, shape), pathOf);
  /** @type {import('./report.js').Report} */
  const report = { title: `A call that writes one file (${PLAN.rounds} each)`, table: [], notes: [], targets: [] };
  for (const [entryPoint, createContender] of Object.entries(ENTRY_POINTS)) {
    const contenders = Object.keys(SHAPES).map((shape) =>
      createContender(`${entryPoint}, ${shape}`, join(temp.path, shape)),
    );
    const results = await race(contenders, PLAN);
    const { table, notes } = timings(results);
    const [empty, ...large] = results;
    report.table.push(...table.slice(report.table.length > 0 ? 1 : 0));
    report.notes.push(...notes);
    report.targets.push(
      ...large.map((each) => target(`${each.name} / empty`, median(each) / median(empty), 'at most', 2)),
    );
  }
  return report;
}
