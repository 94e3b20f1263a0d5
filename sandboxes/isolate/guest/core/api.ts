/** All that the units in `lib/` may use of the core. */

export type { Answer, Body, Sight } from './bridge.ts';
export { notify, request, service, watcher } from './bridge.ts';
export { call, exit, print, uncaught } from './call.ts';
export { codedError } from './coded.ts';
export { isMain } from './form.ts';
export { fileUrlOf } from './imports.ts';
export type { Task } from './loop.ts';
export { addImmediate, addTimer, begin, nextTick, now, removeImmediate, removeTimer } from './loop.ts';
export { createRequire, mainModule } from './modules.ts';
export { builtin, unit } from './units.ts';
export { notProvided, withStandIns } from './unprovided.ts';
