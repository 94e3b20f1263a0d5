/**
 * Checks values against a manifest's schemas. ajv turns a schema into code, and a schema is the skill author's, so
 * that code runs in an isolate too. No skill code ever runs in this one, so it is kept, with its compiled schemas.
 */

import type IsolatedVM from 'isolated-vm';
import type { CheckJob, JobEnding } from '../../../src/backends/isolate/protocol.ts';
import { parseJson } from '../../../src/json.ts';
import { ivm, runBundle } from './engine.ts';
import { sendEnding } from './guest.ts';

let checker: { isolate: IsolatedVM.Isolate; memoryMb: number; check: IsolatedVM.Reference } | undefined;

export function runCheck({ subject, schema, memoryMb }: CheckJob, json: string): void {
  if (!checker || checker.isolate.isDisposed || checker.memoryMb !== memoryMb) {
    if (checker?.isolate.isDisposed === false) checker.isolate.dispose();
    const isolate = new ivm.Isolate({ memoryLimit: memoryMb });
    checker = { isolate, memoryMb, check: runBundle(isolate, isolate.createContextSync(), 'checker') };
  }
  try {
    const [ending, withDefaults]: [JobEnding, string?] = parseJson(
      String(checker.check.applySync(undefined, [subject, schema, json])),
    );
    sendEnding(ending, withDefaults);
  } catch (error) {
    if (checker.isolate.isDisposed) sendEnding({ kind: 'fault', reason: 'memory', message: '' });
    else sendEnding({ kind: 'bad-schema', message: String(Object(error).message).slice(0, 2048) });
  }
}
