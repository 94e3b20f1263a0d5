/**
 * The entry point of every jailed process. `node main.js DIR KOFFI ADDON` jails the process, and only then runs
 * `DIR/main.js`. KOFFI is the path of the library that makes system calls, or empty if the jail is turned off. ADDON is
 * the path of a native addon to load first, or empty.
 */
import { fstatSync, openSync, readdirSync, readSync, writeSync } from 'node:fs';
import { createRequire } from 'node:module';
import { compileFunction } from 'node:vm';
import type { Bundle, JailFailedExitCode } from '../../src/backends/isolate/protocol.ts';
import { Confinement } from './confine.ts';

const JAIL_FAILED_EXIT_CODE: JailFailedExitCode = 78;
const [programDir = '', koffiPath, addonPath] = process.argv.slice(2);
const requireFromDisk = createRequire(import.meta.filename);

/** Opens all of the program's files now, because the jail forbids `open`. They are read only on demand. */
function openFiles(prefix = ''): [name: string, file: { descriptor: number; size: number }][] {
  return readdirSync(`${programDir}/${prefix}`, { withFileTypes: true }).flatMap((entry) => {
    const name = prefix + entry.name;
    if (entry.isDirectory()) return openFiles(`${name}/`);
    const descriptor = openSync(`${programDir}/${name}`, 'r');
    return [[name, { descriptor, size: fstatSync(descriptor).size }]];
  });
}

function openBundle(addon: unknown): Bundle {
  const files = new Map(openFiles());
  const modules = new Map<string, { exports: unknown }>();
  const bundle: Bundle = {
    addon,
    read(name) {
      const file = files.get(name);
      if (!file) throw new Error(`The runtime has no file ${name}.`);
      const bytes = Buffer.allocUnsafe(file.size);
      return bytes.toString('utf8', 0, readSync(file.descriptor, bytes, 0, file.size, 0));
    },
    load(name) {
      const module = modules.get(name) ?? { exports: {} };
      if (!modules.has(name)) {
        const parameters = ['module', 'exports', 'require', 'bundle'];
        const run = compileFunction(bundle.read(name), parameters, { filename: `${programDir}/${name}` });
        run(module, module.exports, process.getBuiltinModule, bundle);
        modules.set(name, module);
      }
      return module.exports;
    },
  };
  return bundle;
}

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
  const addon: unknown = addonPath && requireFromDisk(addonPath);
  const confinement = koffiPath ? runOrExit(() => new Confinement(requireFromDisk(koffiPath))) : undefined;
  // One turn of the event loop, which `closeDescriptors` relies on.
  await (confinement ? new Promise(setImmediate) : watchHost());
  confinement?.closeDescriptors();
  const bundle = openBundle(addon);
  runOrExit(() => confinement?.apply());
  bundle.load('main.js');
}

start();
