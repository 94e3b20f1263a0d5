/**
 * The host backend: calls a function that the embedding program registered. That code is trusted, and not sandboxed.
 */
import { addAbortListener } from 'node:events';
import { setImmediate } from 'node:timers/promises';
import { format } from 'node:util';
import type { Broker } from '../broker/broker.ts';
import { toErrorEnvelope } from '../broker/envelope.ts';
import { getErrorCode, getErrorMessage, invalidInput, type SandboxError } from '../errors.ts';
import { parseFunctionInput, restoreDoubles } from '../json.ts';
import { describeUnwritableInput, writeJson } from '../json-writer.ts';
import { type Limits, limitError } from '../policy/limits.ts';
import type { HostFunctionContext } from '../skill/skill.ts';
import type { Backend, PreparedRun, RunExit, RunHooks, RunSpec, Support } from './backend.ts';
import { inexactInputError, STOP_GRACE_MS, unserializableResultError } from './function-end.ts';

function toRunExit(value: unknown, limits: Limits): RunExit {
  try {
    const json = writeJson(value, 'result') ?? 'null';
    if (Buffer.byteLength(json) <= limits.output) return { kind: 'returned', json };
    return { kind: 'stopped', error: limitError('output', limits, "The skill's result is larger than") };
  } catch (error) {
    return { kind: 'stopped', error: unserializableResultError(getErrorMessage(error).split('\n', 1).join()) };
  }
}

async function callSkill(broker: Broker, name: string, input: unknown): ReturnType<HostFunctionContext['call']> {
  let json: string;
  try {
    json = writeJson(input, 'input') ?? '';
  } catch (thrown) {
    const { message, hint } = describeUnwritableInput(thrown);
    return toErrorEnvelope(invalidInput(message, hint));
  }
  return restoreDoubles(await broker.calls.call(name, Buffer.from(json)));
}

async function runOnHost(
  spec: RunSpec,
  broker: Broker,
  input: Buffer | undefined,
  onStart: RunHooks['onStart'],
): Promise<RunExit> {
  const { hostFunction } = spec.skill;
  const { limits } = spec.policy;
  if (!hostFunction) throw new Error('Only a registered function can run on the host.');
  spec.signal.throwIfAborted();
  let argument: unknown;
  try {
    argument = parseFunctionInput(String(input ?? '{}'));
  } catch (error) {
    return { kind: 'stopped', error: inexactInputError(getErrorMessage(error)) };
  }
  await onStart?.();
  spec.signal.throwIfAborted();
  const stop = new AbortController();
  const { promise, resolve } = Promise.withResolvers<RunExit>();
  using resources = new DisposableStack();
  let hasReadSignal = false;
  const nestedCalls = new Set<Promise<unknown>>();
  // Only a function that has read its signal can react to it, so no other gets a grace period.
  const end = (error: SandboxError) => {
    if (stop.signal.aborted) return;
    resources.use(setTimeout(() => resolve({ kind: 'stopped', error }), hasReadSignal ? STOP_GRACE_MS : 0));
    stop.abort(error);
  };
  resources.use(addAbortListener(spec.signal, () => end(spec.signal.reason)));
  resources.use(broker.clock.setDeadline(limits.timeout, () => end(limitError('timeout', limits))));
  const context: HostFunctionContext = {
    executionId: broker.eventLog.executionId,
    get signal() {
      hasReadSignal = true;
      return stop.signal;
    },
    log: (...values) => void (resources.disposed || broker.stderr.write(Buffer.from(`${format(...values)}\n`))),
    call(name, callInput) {
      const call = callSkill(broker, name, callInput).finally(() => nestedCalls.delete(call));
      nestedCalls.add(call);
      return call;
    },
  };
  const finish = async (exit: RunExit) => {
    // A nested call that the function did not await may start another.
    while (nestedCalls.size > 0) await Promise.allSettled(nestedCalls).then(() => setImmediate());
    resolve(exit);
  };
  Promise.try(() => hostFunction(argument as never, context)).then(
    (value) => finish(toRunExit(value, limits)),
    // The stack is left out, because it would reveal the host's paths.
    (error) => finish({ kind: 'threw', inFunction: true, message: getErrorMessage(error), code: getErrorCode(error) }),
  );
  const exit = await promise;
  return stop.signal.aborted ? { kind: 'stopped', error: stop.signal.reason } : exit;
}

export class HostBackend implements Backend {
  readonly sandboxNoun = 'the host process';

  async supports({ skill }: RunSpec): Promise<Support> {
    return skill.hostFunction
      ? { isSupported: true, reason: 'it is a function that the host has registered' }
      : { isSupported: false, reason: 'it is not a function that the host has registered' };
  }

  async prepare(): Promise<PreparedRun> {
    const usage = { cpuMs: 0, peakMemoryBytes: 0 };
    return {
      downloads: [],
      download: async () => {},
      open: async (spec, broker) => ({
        exec: async ({ input }, onStart) => ({ exit: await runOnHost(spec, broker, input, onStart), usage }),
        close() {},
      }),
    };
  }
}
