/** Runs a function that the host itself has registered. It is the host's own code, so there is nothing to contain. */

import { addAbortListener } from 'node:events';
import { format } from 'node:util';
import { codeOf, messageOf, SandboxError } from '../errors.ts';
import { parseJson } from '../json.ts';
import { limitError } from '../policy/limits.ts';
import type { TrustedContext, TrustedFunction } from '../skill/skill.ts';
import type { Plan, Run, RunEnding } from './backend.ts';

function toEnding(value: unknown, { policy: { limits } }: Run): RunEnding {
  try {
    const json = JSON.stringify(value) ?? 'null';
    if (Buffer.byteLength(json) <= limits.output) return { kind: 'returned', json };
    return { kind: 'stopped', error: limitError('output', limits, "The skill's result is larger than") };
  } catch (error) {
    const message = `The skill's result cannot be written as JSON: ${messageOf(error).split('\n')[0]}`;
    return { kind: 'stopped', error: new SandboxError('INVALID_OUTPUT', message, 'It must return plain data.') };
  }
}

async function runOnHost(trusted: TrustedFunction, run: Run): Promise<RunEnding> {
  const { broker, policy, input } = run;
  run.signal.throwIfAborted();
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
    call: async (name, given) => broker.calls.call(name, Buffer.from(JSON.stringify(given) ?? '')),
  };
  Promise.try(() => trusted(parseJson(String(input ?? '{}')) as never, context)).then(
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
