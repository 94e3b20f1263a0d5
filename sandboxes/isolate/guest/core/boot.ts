/** The first code in every isolate. It runs before the call is known, and returns the handle that the worker drives. */

import { parseJson } from '../../../../src/json.ts';
import * as api from './api.ts';
import { type Bridge, connect } from './bridge.ts';
import { drained, start, uncaught, unhandled } from './call.ts';
import { installStackFormatter, recall, type ThrownCopy } from './errors.ts';
import { builtinExport, dynamicImport, fillMeta, settleImport } from './imports.ts';
import { addRejection, runTicks, turn } from './loop.ts';
import { load } from './modules.ts';
import { define, installGlobals, provideUnit } from './units.ts';

export type Step = 'start' | 'turn' | 'import-failed';

/** A turn's header lists the rejections that the last step left unhandled, if there are any. */
function step(kind: Step, header: string, body: string): void {
  try {
    if (kind === 'start') start(parseJson(header), body);
    else if (kind === 'import-failed') settleImport(body, 'reject', recall(parseJson(header)));
    else {
      const reasons = header ? (parseJson(header) as ThrownCopy[]).map(recall) : [];
      for (const reason of reasons) addRejection(() => unhandled(reason));
      if (!turn()) drained();
    }
    // As in Node, an ES module's promises come before its ticks. A CommonJS entry has run its own.
    if (kind !== 'start') runTicks();
  } catch (error) {
    uncaught(error, 'uncaughtException');
  }
}

/** V8 would finish these on a thread of its own, which the event loop here cannot wait for. */
function keepWorkOnThisThread(): void {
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
  // Its callbacks are such work too. The language allows a registry never to call them.
  FinalizationRegistry.prototype.register = () => {};
}

export function boot(bridge: Bridge): typeof step {
  connect(bridge);
  installStackFormatter();
  keepWorkOnThisThread();
  provideUnit('core', api);
  installGlobals();
  Object.defineProperties(globalThis, {
    global: { value: globalThis, writable: true, configurable: true },
    // The code that the worker wraps around a skill's files calls these. They give no more than `require` does.
    __loader: { value: Object.freeze({ define, load, builtinExport, dynamicImport, fillMeta, settleImport }) },
  });
  return step;
}
