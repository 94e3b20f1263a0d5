/**
 * `npm run test:engine -- [OPTION]... [COMMAND]...` starts a private engine, builds the image without a registry, and
 * runs the container tests, or else the command.
 *   --engine=NAME      docker (the default), containerd, gvisor or podman
 *   --brief            leaves out the tests of code that the native backend shares
 *   --user             runs the tests as an ordinary user who is in the socket's group
 *   --also=NAME,NAME   afterwards runs a few tests on gvisor or podman, with the same image
 */
import { chmodSync, chownSync, mkdtempDisposableSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { type Daemon, ENGINES, type Engine, startDaemon } from './engine/daemon.ts';
import { buildImage, copyImage, run, toTestVariables } from './engine/image.ts';
import { NOBODY_ID, runAsOrdinaryUser } from './ordinary-user.ts';
import { reportFailure } from './report-failure.ts';

const OPTIONS = {
  engine: { type: 'string' },
  also: { type: 'string' },
  user: { type: 'boolean' },
  brief: { type: 'boolean' },
} as const;
const createFolder = () => mkdtempDisposableSync(join(tmpdir(), 'engine-'));

function toEngine(name: string): Engine {
  const engine = ENGINES.find((known) => known === name);
  if (!engine) throw new Error(`There is no engine named "${name}". Choose from ${ENGINES.join(', ')}.`);
  return engine;
}

/** The image is built with runc, because gVisor cannot use the host's network. */
async function startWithImage(folder: string, engine: Engine): Promise<Daemon> {
  await using resources = new AsyncDisposableStack();
  const daemon = resources.use(await startDaemon(folder, engine === 'gvisor' ? 'docker' : engine));
  await buildImage(daemon);
  if (engine !== 'gvisor') return resources.move() && daemon;
  await resources.disposeAsync();
  return startDaemon(folder, engine);
}

function runSuiteAsUser(suite: string[], folder: string, { socket }: Daemon, env: Record<string, string>): void {
  chmodSync(folder, 0o711);
  chownSync(socket, 0, NOBODY_ID);
  chmodSync(socket, 0o660);
  // The openssl beside a Node from conda-forge would look for its settings in root's home.
  const variables = { ...env, OPENSSL_CONF: '/etc/ssl/openssl.cnf' };
  if (runAsOrdinaryUser(suite, variables) !== 0) throw new Error('The tests failed for an ordinary user.');
}

/** `dockerFolder` belongs to a Docker engine that has the image, and is not running. */
async function runFewTests(dockerFolder: string, engine: Engine): Promise<void> {
  using folder = createFolder();
  await using daemon = await startDaemon(engine === 'gvisor' ? dockerFolder : folder.path, engine);
  if (engine !== 'gvisor') {
    await using source = await startDaemon(dockerFolder);
    await copyImage(source, daemon);
  }
  console.log(`\nOn ${engine}:`);
  await run([process.execPath, 'scripts/test.ts', 'test/container/engines.test.js'], toTestVariables(daemon, engine));
}

async function main(args: string[]): Promise<void> {
  const commandAt = args.concat('').findIndex((arg) => !arg.startsWith('--'));
  const { values } = parseArgs({ args: args.slice(0, commandAt), options: OPTIONS });
  const command = args.slice(commandAt);
  const engine = toEngine(values.engine ?? 'docker');
  const others = values.also?.split(',').map(toEngine) ?? [];
  if (others.length > 0 && engine !== 'docker') throw new Error('--also needs the default engine.');
  if (values.user && command.length > 0) throw new Error('--user takes no command.');
  const suite = ['scripts/test.ts', `--suite=engine${values.brief ? '-brief' : ''}`];

  using folder = createFolder();
  {
    await using daemon = await startWithImage(folder.path, engine);
    const env = toTestVariables(daemon, engine);
    if (values.user) runSuiteAsUser(suite, folder.path, daemon, env);
    else await run(command.length > 0 ? command : [process.execPath, ...suite], env);
  }
  if (command.length === 0 && engine === 'docker')
    await run([process.execPath, 'scripts/test.ts', 'test/container/restarts.js'], {
      SANDBOX_TEST_ENGINE_FOLDER: folder.path,
    });
  for (const other of others) await runFewTests(folder.path, other);
}

// Ctrl-C reaches the child too. This process stays, to stop the engine and remove its folder.
process.on('SIGINT', () => {});
await main(process.argv.slice(2)).catch(reportFailure);
