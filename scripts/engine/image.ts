/** Builds the product's image on a private engine, without a registry. */
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { finished } from 'node:stream/promises';
import { baseArchive } from './base.ts';
import type { Daemon, Engine } from './daemon.ts';

const BASE = 'skill-sandbox-test-base';
const PATH = '/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin';
/** Like `node:24-slim`, the base has a command and an entry point, which a container must not run. */
const BASE_SETTINGS = [`ENV PATH=${PATH}`, 'ENTRYPOINT ["false"]', 'CMD ["node"]'];

export async function run([program = '', ...args]: string[], env: Record<string, string>): Promise<void> {
  const [code] = await once(spawn(program, args, { stdio: 'inherit', env: { ...process.env, ...env } }), 'exit');
  if (code !== 0) throw new Error(`${[program, ...args].join(' ')} failed.`);
}

/** Returns the variables by which a test finds the engine. */
export const toTestVariables = ({ host }: Daemon, engine: Engine = 'docker'): Record<string, string> => ({
  DOCKER_HOST: host,
  SANDBOX_TEST_BASE: BASE,
  SANDBOX_TEST_ENGINE: engine,
});

/** Returns the variables by which the product finds the engine. */
export async function buildImage(daemon: Daemon): Promise<Record<string, string>> {
  const env = { DOCKER_HOST: daemon.host };
  await finished((await daemon.docker.importImage(baseArchive(), { repo: BASE, changes: BASE_SETTINGS })).resume());
  await run([process.execPath, 'bin/sandbox.js', 'image', 'build', '--base', BASE], env);
  return env;
}

export async function copyImage(from: Daemon, to: Daemon): Promise<void> {
  await finished((await to.docker.loadImage(await from.docker.getImage('skill-sandbox:1').get())).resume());
}
