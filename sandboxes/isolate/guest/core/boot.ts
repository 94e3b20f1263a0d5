/** Initializes a new isolate before the call is known, and returns the `step` function that the worker drives. */
import { parseJson } from '../../../../src/json.ts';
import * as api from './api.ts';
import { type Bridge, connect } from './bridge.ts';
import { handleUncaught, handleUnhandledRejection, onLoopDrained, start } from './call.ts';
import { load } from './commonjs.ts';
import { installStackFormatter, restoreThrown, type ThrownCopy } from './errors.ts';
import { builtinExport, dynamicImport, fillMeta, settleImport } from './es-modules.ts';
import { addRejection, runTicks, turn } from './event-loop.ts';
import { define, installGlobals, registerLib } from './libs.ts';

export type Step = 'start' | 'turn' | 'import-failed';

/** For a `turn`, `header` lists the rejections that the previous step left unhandled, if any. */
function step(kind: Step, header: string, body: string): void {
  try {
    if (kind === 'start') start(parseJson(header), body);
    else if (kind === 'import-failed') settleImport(body, 'reject', restoreThrown(parseJson(header)));
    else {
      const reasons = header ? (parseJson(header) as ThrownCopy[]).map(restoreThrown) : [];
      for (const reason of reasons) addRejection(() => handleUnhandledRejection(reason));
      if (!turn()) onLoopDrained();
    }
    // As in Node, an ES module's promises run before its `nextTick` callbacks. `start` runs those of a CommonJS entry.
    if (kind !== 'start') runTicks();
  } catch (error) {
    handleUncaught(error, 'uncaughtException');
  }
}

/** V8 would complete these operations on a background thread, which the guest's event loop cannot wait for. */
function disableBackgroundTasks(): void {
  type Constructor = new (...args: unknown[]) => object;
  const wasm = (globalThis as unknown as { WebAssembly: { Module: Constructor; Instance: Constructor } }).WebAssembly;
  Object.assign(wasm, {
    compile: async (bytes: unknown) => new wasm.Module(bytes),
    async instantiate(source: unknown, imports: unknown) {
      if (source instanceof wasm.Module) return new wasm.Instance(source, imports);
      const module = new wasm.Module(source);
      return { module, instance: new wasm.Instance(module, imports) };
    },
  });
  Reflect.deleteProperty(Atomics, 'waitAsync');
  // Finalization callbacks are background tasks too. The language allows a registry never to call them.
  FinalizationRegistry.prototype.register = () => {};
}

export function boot(bridge: Bridge): typeof step {
  connect(bridge);
  installStackFormatter();
  disableBackgroundTasks();
  registerLib('core', api);
  installGlobals();
  Object.defineProperties(globalThis, {
    global: { value: globalThis, writable: true, configurable: true },
    // The worker's wrappers around a skill's files call these. They expose nothing that `require` does not.
    __loader: { value: Object.freeze({ define, load, builtinExport, dynamicImport, fillMeta, settleImport }) },
  });
  return step;
}
