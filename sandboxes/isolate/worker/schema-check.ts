/**
 * Validates values against a manifest's schemas. ajv compiles a schema to code, and the schema is untrusted, so that
 * code runs in an isolate too. This isolate never runs skill code, so it is reused along with its compiled schemas.
 */
import type IsolatedVM from 'isolated-vm';
import type { CheckJob, JobOutcome } from '../../../src/backends/isolate/protocol.ts';
import { parseJson } from '../../../src/json.ts';
import { sendOutcome } from './channel.ts';
import { ivm, runBundle } from './engine.ts';

let checker: { isolate: IsolatedVM.Isolate; memoryMb: number; check: IsolatedVM.Reference } | undefined;

export function runCheck({ subject, schema, memoryMb }: CheckJob, json: string): void {
  if (!checker || checker.isolate.isDisposed || checker.memoryMb !== memoryMb) {
    if (checker?.isolate.isDisposed === false) checker.isolate.dispose();
    const isolate = new ivm.Isolate({ memoryLimit: memoryMb });
    checker = { isolate, memoryMb, check: runBundle(isolate, isolate.createContextSync(), 'checker') };
  }
  try {
    const [outcome, withDefaults]: [JobOutcome, string?] = parseJson(
      String(checker.check.applySync(undefined, [subject, schema, json])),
    );
    sendOutcome(outcome, withDefaults);
  } catch (error) {
    if (checker.isolate.isDisposed) sendOutcome({ kind: 'failed', reason: 'memory', message: '' });
    else sendOutcome({ kind: 'bad-schema', message: String(Object(error).message).slice(0, 2048) });
  }
}
