/** Starts a sandbox for the default policy before the rest of the host has loaded, for a command that makes one call. */
import { DEFAULT_SETTINGS, type Driver } from './driver.ts';
import { SparePool } from './spares.ts';

/** A driver that was created before its backend, with the spare that it has started. */
export interface PrestartedDriver {
  backend: 'native' | 'container';
  driver: Driver;
  spares: SparePool;
}

/** A slow engine must not hold up the command's checks of its arguments. */
const MAX_WAIT_MS = 500;

/** Resolves once the agent is starting, which then needs nothing from the host. The call reports any failure. */
export async function prestartSandbox(
  backend: PrestartedDriver['backend'],
  stateDir: string,
): Promise<PrestartedDriver> {
  const driver =
    backend === 'native'
      ? (await import('./drivers/bubblewrap/driver.ts')).createBubblewrapDriver()
      : (await import('./drivers/docker/driver.ts')).createDockerDriver(false);
  const spares = new SparePool(0);
  async function start(): Promise<void> {
    // A build downloads and prints, and the command may yet fail or need another image.
    const image = await driver.resolveImage(DEFAULT_SETTINGS, { mayBuild: false });
    const template = await driver.createTemplate({ image, settings: DEFAULT_SETTINGS, stateDir, loadBytes: 0 });
    const [sandbox] = spares.fill(template, 1);
    await Promise.race([sandbox?.launched, sandbox?.ready]);
    // bubblewrap reads its options to their end, which is sent on the next turn of the event loop.
    await new Promise(setImmediate);
  }
  const { promise, resolve } = Promise.withResolvers<unknown>();
  using _timeout = setTimeout(resolve, MAX_WAIT_MS);
  start().then(resolve, resolve);
  await promise;
  return { backend, driver, spares };
}
