/** The part of the guest's core that the library modules in `lib/` may import. */

export type { Body, BridgeResult, ObservationKind } from './bridge.ts';
export { callWorker, notify, observer, request } from './bridge.ts';
export { call, exit, handleUncaught, print } from './call.ts';
export { codedError } from './coded-error.ts';
export { createRequire, mainModule } from './commonjs.ts';
export { fileUrlOf } from './es-modules.ts';
export type { Task } from './event-loop.ts';
export { addImmediate, addTimer, beginOperation, nextTick, now, removeImmediate, removeTimer } from './event-loop.ts';
export { isMain } from './form.ts';
export { requireBuiltin, requireLib } from './libs.ts';
export { notProvided, withStubs } from './stubs.ts';
