/** One trivial Python script, in a new sandbox each time. `container` needs the engine of `DOCKER_HOST`, and the image. */
import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { commandsIn } from './command.js';
import { createSandbox, dataOf, SANDBOX } from './product.js';
import { race } from './race.js';
import { median, target, timings } from './report.js';

/** The pause lets a pool refill, and the engine clear up after the contender before. */
const PLAN = { warmUps: 2, rounds: 20, pauseMs: 1000 };
const SKILLS = join(import.meta.dirname, 'skills');
const RUN = ['--rm', '--volume', `${SKILLS}:/skill:ro`, 'skill-sandbox:1', 'python3', '/skill/add.py'];

const command = commandsIn({ cwd: SKILLS, env: process.env });

/**
 * The library, with one instance for all calls, and the whole command.
 * @param {'container' | 'native'} backend
 * @param {string} name
 * @returns {import('./race.js').Contender[]}
 */
const contendersOn = (backend, name) => [
  {
    name,
    async start() {
      const sandbox = await createSandbox();
      const skill = join(SKILLS, 'add.py');
      return {
        add: async ({ a, b }) => dataOf(await sandbox.exec(skill, { backend, args: [`${a}`, `${b}`] })),
        stop: () => sandbox.close(),
      };
    },
  },
  command('sandbox exec', [process.execPath, SANDBOX, 'exec', 'add.py', '--backend', backend, '--'], (stdout) =>
    dataOf(JSON.parse(stdout)),
  ),
];

/** @returns {Promise<import('./report.js').Report>} */
export async function container() {
  const results = await race(
    [
      command('docker run --rm', ['docker', 'run', ...RUN]),
      command('docker run --rm --network none', ['docker', 'run', '--network', 'none', ...RUN]),
      ...contendersOn('container', 'skill-sandbox, pooled'),
    ],
    PLAN,
  );
  const [docker, , warm, cold] = results;
  return {
    title: `A Python script in a container (${PLAN.rounds} each)`,
    ...timings(results),
    targets: [
      target('pooled / docker run', median(warm) / median(docker), 'at most', 0.2),
      target('sandbox exec / docker run', median(cold) / median(docker), 'at most', 2),
    ],
  };
}

/** @returns {Promise<import('./report.js').Report>} */
export async function native() {
  // `python3` may be a version manager's shim, whose own start-up would slow the baseline.
  const python = execFileSync('python3', ['-c', 'import sys; print(sys.executable)'], { encoding: 'utf8' }).trim();
  const namespaces = ['--unshare-all', '--ro-bind', '/', '/', '--proc', '/proc', '--dev', '/dev'];
  const bare = command('bwrap --unshare-all', ['bwrap', ...namespaces, python, 'add.py']);
  const results = await race([bare, ...contendersOn('native', 'skill-sandbox, library')], PLAN);
  return { title: `A Python script in a native sandbox (${PLAN.rounds} each)`, ...timings(results), targets: [] };
}
