/** Builds the product's image on a private engine, without a registry. */
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { finished } from 'node:stream/promises';
import { baseArchive } from './base.ts';
import type { Daemon } from './daemon.ts';

const BASE = 'skill-sandbox-test-base';
const PATH = '/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin';

export async function run([program = '', ...args]: string[], env: Record<string, string>): Promise<void> {
  const [code] = await once(spawn(program, args, { stdio: 'inherit', env: { ...process.env, ...env } }), 'exit');
  if (code !== 0) throw new Error(`${[program, ...args].join(' ')} failed.`);
}

/** Returns the variables by which a test finds the engine. */
export async function buildImage({ host, docker }: Daemon): Promise<Record<string, string>> {
  const env = { DOCKER_HOST: host, SANDBOX_TEST_BASE: BASE };
  await finished((await docker.importImage(baseArchive(), { repo: BASE, changes: `ENV PATH=${PATH}` })).resume());
  await run([process.execPath, 'bin/sandbox.js', 'image', 'build', '--base', BASE], env);
  return env;
}
