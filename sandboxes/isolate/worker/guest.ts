/** One isolate, made ahead of time, which serves one call and is then thrown away. */

import { setImmediate } from 'node:timers/promises';
import type IsolatedVM from 'isolated-vm';
import type { JobEnding, LaunchOptions } from '../../../src/backends/isolate/protocol.ts';
import { parseJson } from '../../../src/json.ts';
import type { Step } from '../guest/core/boot.ts';
import type { ThrownCopy } from '../guest/core/errors.ts';
import { receive, send } from './channel.ts';
import { ivm, runBundle } from './engine.ts';
import { Linker } from './linker.ts';
import type { Payload } from './services/arguments.ts';
import { createServices, type ServiceResult } from './services.ts';
import type { Sources } from './sources.ts';

type BridgeReply = string | [string, ArrayBuffer];

export function sendEnding(ending: JobEnding, body?: string): void {
  send(JSON.stringify({ op: 'end', ending }), body === undefined ? undefined : Buffer.from(body));
}

function toBridgeReply(header: string, bytes: Uint8Array | undefined): BridgeReply {
  // A copy, because a Buffer may be a view on a pool that also holds other bytes.
  return bytes?.length ? [header, new Uint8Array(bytes).buffer] : header;
}

/** Never the stack, which would show the worker's own paths. */
function serializeError(error: unknown): string {
  const { name, message, code, fault, syscall } = Object(error);
  // So would the message of a system error.
  if (syscall) return JSON.stringify({ error: { code, message: `The worker failed with ${code}.` } });
  return JSON.stringify({ error: { name: fault === 'syntax' ? 'SyntaxError' : name, message, code, fault } });
}

function toThrownCopy(thrown: unknown): ThrownCopy {
  if (!(thrown instanceof Error)) return { message: String(thrown), type: thrown === null ? 'null' : typeof thrown };
  // Of an object with neither a message nor a stack, isolated-vm passes on only that there was one.
  const message = thrown.message.replace(
    /^An object was thrown from supplied code.*/,
    'An object that is not an Error was thrown.',
  );
  return {
    message,
    stack: (thrown.stack ?? '').split('\n    at (<isolated-vm boundary>)')[0]?.replace(thrown.message, () => message),
  };
}

export class Guest {
  readonly memoryMb: number;
  readonly #isolate: IsolatedVM.Isolate;
  readonly #linker: Linker;
  readonly #services: Record<string, (args: never, body: Payload) => ServiceResult>;
  readonly #step: IsolatedVM.Reference;
  readonly #rejections: unknown[] = [];
  #ended = false;
  #ranOutOfMemory = false;

  constructor(memoryMb: number) {
    this.memoryMb = memoryMb;
    this.#isolate = new ivm.Isolate({
      memoryLimit: memoryMb,
      onUnhandledRejection: (reason) => this.#rejections.push(reason),
    });
    const context = this.#isolate.createContextSync();
    this.#linker = new Linker(this.#isolate, context);
    this.#services = { ...createServices(this.#isolate), ...this.#linker.services };
    const bridge = new ivm.Callback((name: unknown, header: unknown, body: unknown) => this.#serve(name, header, body));
    this.#step = runBundle(this.#isolate, context, 'guest').applySync(undefined, [bridge], {
      result: { reference: true },
    });
  }

  /** Compiles what the last call of this entry loaded. None of the skill's code runs, and the host is asked nothing. */
  prepare(sources: Sources, entry: string): void {
    try {
      this.#linker.precompile(sources, entry);
    } catch {
      // The call compiles the rest itself, and reports what goes wrong then.
    }
  }

  /** Returns once the host has been sent an ending, and says whether the next isolate has anything to prepare. */
  async run(sources: Sources, launch: LaunchOptions, input: string): Promise<boolean> {
    this.#linker.begin(sources, launch.entry);
    this.#runStep('start', JSON.stringify(launch), input);
    while (!this.#ended) {
      // isolated-vm reports failed imports and unhandled rejections through Node's event loop.
      await setImmediate();
      const failure = this.#linker.failedImports.shift();
      if (failure) this.#runStep('import-failed', JSON.stringify(toThrownCopy(failure.error)), failure.id);
      else
        this.#runStep(
          'turn',
          this.#rejections.length > 0 ? JSON.stringify(this.#rejections.splice(0).map(toThrownCopy)) : '',
          '',
        );
    }
    // A call that was stopped for its memory may have run out while it loaded, and so would the next isolate.
    return !this.#ranOutOfMemory;
  }

  dispose(): void {
    if (!this.#isolate.isDisposed) this.#isolate.dispose();
  }

  #runStep(step: Step, header: string, body: string): void {
    try {
      this.#step.applySync(undefined, [step, header, body]);
    } catch (thrown) {
      if (this.#ended) return;
      // The guest catches what the skill throws, so either its memory ran out or it failed while reporting an error.
      const message = String(Object(thrown).message).slice(0, 2048);
      this.#ended = true;
      this.#ranOutOfMemory = this.#isolate.isDisposed;
      sendEnding(
        this.#ranOutOfMemory
          ? { kind: 'fault', reason: 'memory', message: '' }
          : { kind: 'threw', inFunction: false, message },
      );
      this.dispose();
    }
  }

  #serve(name: unknown, header: unknown, given: unknown): BridgeReply {
    try {
      if (this.#ended) throw new Error('The call has ended.');
      if (typeof name !== 'string' || typeof header !== 'string')
        throw new TypeError('Only strings and bytes may cross.');
      const body = given instanceof ArrayBuffer ? Buffer.from(given) : typeof given === 'string' ? given : undefined;
      if (name === 'request' || name === 'notify' || name === 'end') return this.#forward(name, header, body);
      const service = Object.hasOwn(this.#services, name) ? this.#services[name] : undefined;
      if (!service) throw new Error(`There is no service '${name}'.`);
      const { value, bytes } = service(parseJson(header) as never, body);
      return toBridgeReply(JSON.stringify({ value }), bytes);
    } catch (error) {
      return serializeError(error);
    }
  }

  #forward(kind: 'request' | 'notify' | 'end', header: string, body: Payload): BridgeReply {
    send(header, typeof body === 'string' ? Buffer.from(body) : body);
    if (kind === 'request') {
      const reply = receive();
      return toBridgeReply(reply.header, reply.body);
    }
    if (kind === 'end') {
      // Whatever the skill still had running stops here, even an endless loop in a `finally`.
      this.#ended = true;
      this.dispose();
    }
    return '{}';
  }
}
