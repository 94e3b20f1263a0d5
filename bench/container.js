/** One trivial Python script, in a new container each time. It needs the engine of `DOCKER_HOST`, and the image. */
import { join } from 'node:path';
import { commandsIn } from './command.js';
import { createSandbox, dataOf, SANDBOX } from './product.js';
import { race } from './race.js';
import { median, target, timings } from './report.js';

/** The pause lets a pool refill, and the engine clear up after the contender before. */
const PLAN = { warmUps: 2, rounds: 20, pauseMs: 1000 };
const SKILLS = join(import.meta.dirname, 'skills');
const RUN = ['--rm', '--volume', `${SKILLS}:/skill:ro`, 'skill-sandbox:1', 'python3', '/skill/add.py'];

/** @type {import('./race.js').Contender} */
const pooled = {
  name: 'skill-sandbox, pooled',
  async start() {
    const sandbox = await createSandbox();
    return {
      add: async ({ a, b }) => dataOf(await sandbox.exec(join(SKILLS, 'add.py'), { args: [`${a}`, `${b}`] })),
      stop: () => sandbox.close(),
    };
  },
};

/** @returns {Promise<import('./report.js').Report>} */
export async function container() {
  const command = commandsIn({ cwd: SKILLS, env: process.env });
  const results = await race(
    [
      command('docker run --rm', ['docker', 'run', ...RUN]),
      command('docker run --rm --network none', ['docker', 'run', '--network', 'none', ...RUN]),
      pooled,
      command('sandbox exec', [process.execPath, SANDBOX, 'exec', 'add.py', '--'], (stdout) =>
        dataOf(JSON.parse(stdout)),
      ),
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
