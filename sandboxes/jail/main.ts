/**
 * The entry point of a jailed process. `node main.js DIR KOFFI ADDON` jails the process, and only then runs
 * `DIR/main.js`. KOFFI is the path of the library that makes system calls, or empty if the jail is turned off. ADDON is
 * the path of a native addon to load first, or empty.
 */
import { writeSync } from 'node:fs';
import { createRequire } from 'node:module';
import type { JailFailedExitCode } from '../../src/backends/isolate/protocol.ts';
import { Kernel } from '../../src/backends/kernel.ts';
import { createBundle, openFiles } from './bundle.ts';
import { Confinement } from './confine.ts';

const JAIL_FAILED_EXIT_CODE: JailFailedExitCode = 78;
const [programDir = '', koffiPath, addonPath] = process.argv.slice(2);

function runOrExit<Value>(step: () => Value): Value {
  try {
    return step();
  } catch (error) {
    writeSync(2, `${String(Object(error).message).split('\n')[0]}\n`);
    process.exit(JAIL_FAILED_EXIT_CODE);
  }
}

/** Only a jailed process dies with its host. An unjailed one needs a second thread, as this one may be in a loop. */
function watchHost(): Promise<void> {
  const { Worker } = process.getBuiltinModule('node:worker_threads');
  return new Promise((resolve) => new Worker(`${import.meta.dirname}/orphan-watch.js`).once('message', resolve));
}

async function start(): Promise<void> {
  const addon: unknown = addonPath && createRequire(import.meta.filename)(addonPath);
  const confinement = koffiPath ? runOrExit(() => new Confinement(new Kernel(koffiPath))) : undefined;
  // One turn of the event loop, which `closeDescriptors` relies on.
  await (confinement ? new Promise(setImmediate) : watchHost());
  confinement?.closeDescriptors();
  const bundle = createBundle(programDir, openFiles(programDir), { addon });
  runOrExit(() => confinement?.apply());
  bundle.load('main.js');
}

start();
