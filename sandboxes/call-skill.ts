/** Implements `ctx.call`, with which a JavaScript function in any sandbox calls another skill. */
import { parseExactly, restoreDoubles } from '../src/json.ts';
import { describeUnwritableInput, writeJson } from '../src/json-writer.ts';

export type Send = (url: string, init: { method: string; body?: string }) => Promise<{ text(): Promise<string> }>;

/** The envelope of a call whose input cannot be serialized. It never left the sandbox, so it has no id. */
const toInvalidInputEnvelope = (error: unknown) => ({
  status: 'error',
  data: null,
  error: { code: 'INVALID_INPUT', ...describeUnwritableInput(error), retryable: false, details: {} },
  meta: { executionId: null, skill: null, version: null, durationMs: 0, degraded: false },
});

/** The broker answers requests for this URL itself, and makes every decision about the call. */
export async function callSkill(send: Send, name: string, input: unknown): Promise<unknown> {
  let body: string | undefined;
  try {
    body = writeJson(input, 'input');
  } catch (error) {
    return toInvalidInputEnvelope(error);
  }
  const response = await send(`http://skill-sandbox.invalid/calls/${encodeURIComponent(name)}`, {
    method: 'POST',
    body,
  });
  return restoreDoubles(parseExactly(await response.text()));
}
