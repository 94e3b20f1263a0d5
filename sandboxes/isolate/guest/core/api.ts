/** All that the units in `lib/` may use of the core. */

export type { Answer, Body } from './bridge.ts';
export { notify, request, service } from './bridge.ts';
export { call, exit, print, uncaught } from './call.ts';
export type { Task } from './loop.ts';
export { addImmediate, addTimer, begin, nextTick, now, removeImmediate, removeTimer } from './loop.ts';
export { createRequire, fileUrlOf, mainModule, notProvided } from './modules.ts';
export { builtin, unit } from './units.ts';
