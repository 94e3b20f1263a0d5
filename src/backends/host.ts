/** Runs a function that the host itself has registered. It is the host's own code, so there is nothing to contain. */

import { randomUUID } from 'node:crypto';
import { addAbortListener } from 'node:events';
import { format } from 'node:util';
import { blankMeta, toEnvelope } from '../broker/envelope.ts';
import { codeOf, messageOf, SandboxError } from '../errors.ts';
import { parseFunctionInput, restoreNegativeZeros } from '../json.ts';
import { describeUnwritableInput, writeJson } from '../json-writer.ts';
import { limitError } from '../policy/limits.ts';
import type { TrustedContext, TrustedFunction } from '../skill/skill.ts';
import type { Plan, Run, RunEnding } from './backend.ts';
import { inexactInput, unwritableResult } from './value-errors.ts';

function toEnding(value: unknown, { policy: { limits } }: Run): RunEnding {
  try {
    const json = writeJson(value, 'result') ?? 'null';
    if (Buffer.byteLength(json) <= limits.output) return { kind: 'returned', json };
    return { kind: 'stopped', error: limitError('output', limits, "The skill's result is larger than") };
  } catch (error) {
    return { kind: 'stopped', error: unwritableResult(messageOf(error).split('\n', 1).join()) };
  }
}

async function callSkill({ broker }: Run, name: string, input: unknown): ReturnType<TrustedContext['call']> {
  let json: string;
  try {
    json = writeJson(input, 'input') ?? '';
  } catch (thrown) {
    const { message, hint } = describeUnwritableInput(thrown);
    return toEnvelope({ data: null, error: new SandboxError('INVALID_INPUT', message, hint) }, blankMeta(randomUUID()));
  }
  return restoreNegativeZeros(await broker.calls.call(name, Buffer.from(json)));
}

async function runOnHost(trusted: TrustedFunction, run: Run): Promise<RunEnding> {
  const { broker, policy, input } = run;
  run.signal.throwIfAborted();
  let argument: unknown;
  try {
    argument = parseFunctionInput(String(input ?? '{}'));
  } catch (error) {
    return { kind: 'stopped', error: inexactInput(messageOf(error)) };
  }
  await run.onStart?.();
  run.signal.throwIfAborted();
  const stop = new AbortController();
  const { promise, resolve } = Promise.withResolvers<RunEnding>();
  const end = (error: SandboxError) => {
    resolve({ kind: 'stopped', error });
    stop.abort(error);
  };
  let isOver = false;
  using _cancel = addAbortListener(run.signal, () => end(run.signal.reason));
  using _clock = setTimeout(
    () => end(limitError('timeout', policy.limits, 'The skill ran for longer than')),
    policy.limits.timeout,
  );
  const context: TrustedContext = {
    executionId: broker.journal.executionId,
    signal: stop.signal,
    log: (...values) => void (isOver || broker.stderr.write(Buffer.from(`${format(...values)}\n`))),
    call: (name, given) => callSkill(run, name, given),
  };
  Promise.try(() => trusted(argument as never, context)).then(
    (value) => resolve(toEnding(value, run)),
    // Never the stack, which is made of the host's paths.
    (error) => resolve({ kind: 'threw', inFunction: true, message: messageOf(error), code: codeOf(error) }),
  );
  const ending = await promise;
  isOver = true;
  return ending;
}

export const planOnHost = (trusted: TrustedFunction): Plan => ({
  downloads: [],
  download: async () => {},
  run: async (run) => ({ ending: await runOnHost(trusted, run), usage: { cpuMs: 0, peakMemoryBytes: 0 } }),
});
