/** Helpers for the tests of the runtime. */
import { codeOf, hosting } from '../support/catalog.js';
import { until } from '../support/sandbox.js';

export const SLEEP = 'export default (ms) => new Promise((r) => setTimeout(r, ms, "woke"))';
export const HANG = 'export default () => new Promise((resolve) => setTimeout(resolve, 1e6))';

/** Opens a sandbox with this policy and no skills. */
export const under = async (policy, more) => (await hosting({}, { policy, ...more })).sandbox;

/** Calls a skill with each input in turn, and returns the error codes, with `success` for none. */
export async function inTurn(sandbox, name, inputs, options) {
  const codes = [];
  for (const input of inputs) codes.push(codeOf(await sandbox.exec(name, { input, ...options })));
  return codes;
}

export const untilRunning = ({ executions }, count = 1) =>
  until(async () => (await executions.list({ state: 'running' })).length === count, `${count} running calls`);

/** Resolves once a call has passed its approval and is waiting for a worker. */
export const untilQueued = ({ executions }, filter) =>
  until(async () => {
    const [call] = await executions.list({ state: 'pending', ...filter });
    return call && (await executions.show(call.executionId)).events.some(({ type }) => type === 'run.started');
  });

/** Takes a worker with the sandbox's skill `hang`. Returns a function that frees the worker again. */
export async function occupyWorker(sandbox, options) {
  const controller = new AbortController();
  const ended = sandbox.exec('hang', { signal: controller.signal, limits: { timeout: '10min' }, ...options });
  await untilRunning(sandbox);
  return () => {
    controller.abort();
    return ended;
  };
}

/** Freezes `Date`, and returns a function that moves it two hours ahead. */
export function mockClock(t) {
  t.mock.timers.enable({ apis: ['Date'], now: Date.now() });
  return () => t.mock.timers.tick(7_200_000);
}
