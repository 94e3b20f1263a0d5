/** One trivial Python script, in a new sandbox each time. `container` needs the engine of `DOCKER_HOST`, and the image. */
import { copyFileSync, mkdtempDisposableSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { commandsIn } from './command.js';
import { PINNED, peerFile, sandlockAround } from './peers.js';
import { createSandbox, dataOf, SANDBOX } from './product.js';
import { race } from './race.js';
import { figure, median, target, timings } from './report.js';
import { startServer } from './serve/server.js';

/** The pause lets a pool refill, and the engine clear up after the contender before. */
const PLAN = { warmUps: 2, rounds: 20, pauseMs: 1000 };
const SKILLS = join(import.meta.dirname, 'skills');
const SCRIPT = join(SKILLS, 'add.py');
const RUN = ['--rm', '--volume', `${SKILLS}:/skill:ro`, '--entrypoint', 'python3', 'skill-sandbox:1', '/skill/add.py'];
/** A version manager's Python can start much more slowly, which would hide the sandboxes' share of the time. */
const PYTHON = '/usr/bin/python3';
const SRT = peerFile('@anthropic-ai/sandbox-runtime/dist/cli.js');

/**
 * @typedef {'container' | 'native'} Backend
 * @typedef {import('./race.js').Contender} Contender
 */

/** @type {(name: string, backend: Backend) => Contender} */
const library = (name, backend) => ({
  name,
  async start() {
    const sandbox = await createSandbox();
    return {
      add: async ({ a, b }) => dataOf(await sandbox.exec(SCRIPT, { backend, args: [`${a}`, `${b}`] })),
      stop: () => sandbox.close(),
    };
  },
});

/** @type {(dir: string) => Contender} */
const server = (dir) => ({
  name: 'skill-sandbox over HTTP',
  async start() {
    // The server already has a skill named `add`.
    const [skill, policy] = [join(dir, 'sum.py'), join(dir, 'policy.yaml')];
    copyFileSync(SCRIPT, skill);
    writeFileSync(policy, 'backend: native');
    const { send, stop } = await startServer(['--skills', skill, '--policy', policy]);
    const path = '/v1/skills/sum/executions';
    return { add: async ({ a, b }) => dataOf(JSON.parse(await send(path, { args: [`${a}`, `${b}`] }))), stop };
  },
});

/** @type {(command: ReturnType<typeof commandsIn>, backend: Backend) => Contender} */
const wholeCommand = (command, backend) =>
  command('sandbox exec', [process.execPath, SANDBOX, 'exec', 'add.py', '--backend', backend, '--'], (stdout) =>
    dataOf(JSON.parse(stdout)),
  );

/** @returns {Promise<import('./report.js').Report>} */
export async function container() {
  const command = commandsIn({ cwd: SKILLS, env: process.env });
  const results = await race(
    [
      command('docker run --rm', ['docker', 'run', ...RUN]),
      command('docker run --rm --network none', ['docker', 'run', '--network', 'none', ...RUN]),
      library('skill-sandbox, pooled', 'container'),
      wholeCommand(command, 'container'),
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
  using resources = new DisposableStack();
  const home = resources.use(mkdtempDisposableSync(join(tmpdir(), 'sandbox-bench-')));
  const { PATH } = process.env;
  resources.defer(() => void Object.assign(process.env, { PATH }));
  process.env.PATH = `/usr/bin:${PATH}`;
  // A new home has none of the user's settings: srt then allows no host, and every cache is filled by the warm-ups.
  const command = commandsIn({ cwd: SKILLS, env: { PATH: process.env.PATH, HOME: home.path } });
  const namespaces = ['--unshare-all', '--ro-bind', '/', '/', '--proc', '/proc', '--dev', '/dev'];
  const plan = { warmUps: 3, rounds: 20, pauseMs: 300 };
  const results = await race(
    [
      command('bwrap --unshare-all', ['bwrap', ...namespaces, PYTHON, 'add.py']),
      library('skill-sandbox, library', 'native'),
      server(home.path),
      wholeCommand(command, 'native'),
      command(`srt ${PINNED['@anthropic-ai/sandbox-runtime']}`, [process.execPath, SRT, PYTHON, 'add.py']),
      sandlockAround(command, [PYTHON, 'add.py']),
    ],
    plan,
  );
  // Alone, since the spares that it starts would slow down the next contender.
  const [unpaused] = await race([library('library, with no pause', 'native')], { warmUps: 10, rounds: 60, pauseMs: 0 });
  const [bare, warm, served, cold, srt, sandlock] = results;
  const { table, notes } = timings(unpaused ? results.toSpliced(3, 0, unpaused) : results);
  return {
    title: `A Python script in a native sandbox (${plan.rounds} each)`,
    table,
    notes: [...notes, `sandbox exec / sandlock: ${figure(median(cold) / median(sandlock))}`],
    targets: [
      target('library / bwrap', median(warm) / median(bare), 'at most', 1.5),
      target('over HTTP / bwrap', median(served) / median(bare), 'at most', 1.5),
      target('with no pause / bwrap', median(unpaused) / median(bare), 'at most', 1.5),
      target('sandbox exec / srt', median(cold) / median(srt), 'at most', 0.5),
    ],
  };
}
