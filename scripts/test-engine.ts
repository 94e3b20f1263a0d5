/**
 * Runs `npm test` against a private Docker engine, whose image is built with no registry, and then the tests that stop
 * and restart that engine. `npm run test:engine -- COMMAND...` runs that command against it instead.
 */
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempDisposableSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { finished } from 'node:stream/promises';
import { baseArchive } from './engine/base.ts';
import { startDaemon } from './engine/daemon.ts';

const BASE = 'skill-sandbox-test-base';
const PATH = '/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin';

async function run([program = '', ...args]: string[], env: Record<string, string>): Promise<void> {
  const [code] = await once(spawn(program, args, { stdio: 'inherit', env: { ...process.env, ...env } }), 'exit');
  if (code !== 0) throw new Error(`${[program, ...args].join(' ')} failed.`);
}

async function main(command: string[]): Promise<void> {
  const archive = baseArchive();
  using folder = mkdtempDisposableSync(join(tmpdir(), 'engine-'));
  {
    await using daemon = await startDaemon(folder.path);
    const env = { DOCKER_HOST: daemon.host, SANDBOX_TEST_BASE: BASE };
    await finished((await daemon.docker.importImage(archive, { repo: BASE, changes: `ENV PATH=${PATH}` })).resume());
    await run([process.execPath, 'bin/sandbox.js', 'image', 'build', '--base', BASE], env);
    await run(command.length > 0 ? command : ['npm', 'test'], env);
  }
  if (command.length === 0)
    await run([process.execPath, 'scripts/test.ts', 'test/container/restarts.js'], {
      SANDBOX_TEST_ENGINE_FOLDER: folder.path,
    });
}

// Ctrl-C reaches the child too. This process stays, to stop the engine and remove its folder.
process.on('SIGINT', () => {});
await main(process.argv.slice(2)).catch((error: Error) => {
  // A failure to clear up wraps the failure before it, and only the whole object shows both.
  console.error(error instanceof SuppressedError ? error : error.message);
  process.exitCode = 1;
});
