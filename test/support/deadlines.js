/** Shows whether a call's timeout is running, so that a test of a pause need not outwait it. */

/** No other timer of the product is within a minute of this length. */
export const TIMEOUT = '7min';
const isDeadline = (ms) => ms > 360_000 && ms < 480_000;

/** Calls `onChange` with the number of running timers of that length, whenever this process starts or stops one. */
export function watchDeadlines(onChange) {
  const { setTimeout, clearTimeout } = globalThis;
  const running = new Set();
  globalThis.setTimeout = (callback, ms, ...args) => {
    const timer = setTimeout(callback, ms, ...args);
    if (isDeadline(ms)) onChange(running.add(timer).size);
    return timer;
  };
  globalThis.clearTimeout = (timer) => {
    clearTimeout(timer);
    if (running.delete(timer)) onChange(running.size);
  };
  return { [Symbol.dispose]: () => Object.assign(globalThis, { setTimeout, clearTimeout }) };
}
