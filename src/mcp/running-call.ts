/**
 * A tool call that can show forms before it ends. Under the 2026 protocol a form is the result of a request, so
 * the call has to outlive that request, and is continued by the next one, which brings the response.
 */
import { addAbortListener } from 'node:events';
import type { ElicitRequestFormParams, InputResponseView } from '@modelcontextprotocol/server';
import type { ToolResult } from '../agent/types.ts';

export interface OpenForm {
  form: ElicitRequestFormParams;
  /** Aborts when the call no longer waits for the response. */
  signal: AbortSignal;
  respond(response: InputResponseView): Promise<void>;
}

export class RunningCall {
  readonly #canceled = new AbortController();
  readonly #unshown: OpenForm[] = [];
  readonly #result: Promise<ToolResult>;
  #onForm = () => {};

  /** `start` must not call `ask` before it has returned. */
  constructor(start: (call: RunningCall) => Promise<ToolResult>) {
    this.#result = start(this);
  }

  /** Aborts if the client cancels a request that belongs to this call. */
  get signal(): AbortSignal {
    return this.#canceled.signal;
  }

  /**
   * Resolves with what `onResponse` returns, or with undefined if that fails or `signal` aborts first. A response that
   * comes after the abort is still handled.
   */
  async ask<Value>(
    form: ElicitRequestFormParams,
    signal: AbortSignal,
    onResponse: (response: InputResponseView) => Value | Promise<Value>,
  ): Promise<Value | undefined> {
    const { promise, resolve } = Promise.withResolvers<Value | undefined>();
    const giveUp = () => resolve(undefined);
    using _withdrawn = addAbortListener(signal, giveUp);
    const respond = (response: InputResponseView) => Promise.try(onResponse, response).then(resolve, giveUp);
    this.#unshown.push({ form, signal, respond });
    this.#onForm();
    return await promise;
  }

  cancel(): void {
    this.#canceled.abort();
  }

  /** Cancels the call if `requestSignal` aborts before the result is disposed. */
  cancelWith(requestSignal: AbortSignal): Disposable {
    return addAbortListener(requestSignal, () => this.cancel());
  }

  /** Waits for the next form to show, or else for the call's result. */
  async next(): Promise<OpenForm | ToolResult> {
    for (;;) {
      const open = this.#unshown.shift();
      if (open && !open.signal.aborted) return open;
      if (open) continue;
      const { promise: hasForm, resolve } = Promise.withResolvers<void>();
      this.#onForm = resolve;
      const result = await Promise.race([this.#result, hasForm]);
      if (result) return result;
    }
  }
}
