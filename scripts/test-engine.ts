/**
 * `npm run test:engine` starts a private Docker engine, builds the image without a registry, and runs the container
 * tests, followed by the test that restarts the engine. `npm run test:engine -- COMMAND...` runs that command instead.
 */
import { mkdtempDisposableSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { startDaemon } from './engine/daemon.ts';
import { buildImage, run } from './engine/image.ts';
import { reportFailure } from './report-failure.ts';

async function main(command: string[]): Promise<void> {
  using folder = mkdtempDisposableSync(join(tmpdir(), 'engine-'));
  {
    await using daemon = await startDaemon(folder.path);
    const env = await buildImage(daemon);
    await run(command.length > 0 ? command : [process.execPath, 'scripts/test.ts', '--suite=engine'], env);
  }
  if (command.length === 0)
    await run([process.execPath, 'scripts/test.ts', 'test/container/restarts.js'], {
      SANDBOX_TEST_ENGINE_FOLDER: folder.path,
    });
}

// Ctrl-C reaches the child too. This process stays, to stop the engine and remove its folder.
process.on('SIGINT', () => {});
await main(process.argv.slice(2)).catch(reportFailure);
