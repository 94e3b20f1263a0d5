/** Owns one isolate, which is created ahead of time, serves one call, and is then disposed. */
import { setImmediate } from 'node:timers/promises';
import type IsolatedVM from 'isolated-vm';
import type { LaunchOptions } from '../../../src/backends/isolate/protocol.ts';
import { parseJson } from '../../../src/json.ts';
import type { Step } from '../guest/core/boot.ts';
import type { ThrownCopy } from '../guest/core/errors.ts';
import { receive, send, sendOutcome } from './channel.ts';
import { ivm, runBundle } from './engine.ts';
import { Linker } from './linker.ts';
import type { Payload } from './services/arguments.ts';
import { createServices, type Service } from './services.ts';
import type { Sources } from './sources.ts';

type BridgeReply = string | [string, ArrayBuffer];

function toBridgeReply(header: string, bytes: Uint8Array | undefined): BridgeReply {
  // Copied, because a Buffer may be a view of a shared pool that also holds other data.
  return bytes?.length ? [header, new Uint8Array(bytes).buffer] : header;
}

/** Omits the stack, which would reveal the worker's own paths. */
function serializeError(error: unknown): string {
  const { name, message, code, failure, syscall } = Object(error);
  // The message of a system error may contain such a path too.
  if (syscall) return JSON.stringify({ error: { code, message: `The worker failed with ${code}.` } });
  return JSON.stringify({ error: { name: failure === 'syntax' ? 'SyntaxError' : name, message, code, failure } });
}

function toThrownCopy(thrown: unknown): ThrownCopy {
  if (!(thrown instanceof Error)) return { message: String(thrown), type: thrown === null ? 'null' : typeof thrown };
  // For a thrown object with no message or stack, isolated-vm reports only that something was thrown.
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
  readonly #services: Record<string, Service>;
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

  /** Precompiles what the last call of this entry loaded. Runs no skill code, and sends nothing to the host. */
  prepare(sources: Sources, entry: string): void {
    try {
      this.#linker.precompile(sources, entry);
    } catch {
      // The call compiles the rest, and reports any error.
    }
  }

  /** Runs the call and sends its outcome. Returns false if the next isolate should not precompile what it loaded. */
  async run(sources: Sources, launch: LaunchOptions, input: string): Promise<boolean> {
    this.#linker.begin(sources, launch.entry);
    this.#runStep('start', JSON.stringify(launch), input);
    while (!this.#ended) {
      // isolated-vm reports failed imports and unhandled rejections through Node's event loop.
      await setImmediate();
      const failure = this.#linker.failedImports.shift();
      if (failure) this.#runStep('import-failed', JSON.stringify(toThrownCopy(failure.error)), failure.id);
      else if (this.#rejections.length === 0) this.#runStep('turn');
      else this.#runStep('turn', JSON.stringify(this.#rejections.splice(0).map(toThrownCopy)));
    }
    // The call may have run out of memory while loading, and precompiling the same files would too.
    return !this.#ranOutOfMemory;
  }

  dispose(): void {
    if (!this.#isolate.isDisposed) this.#isolate.dispose();
  }

  #runStep(step: Step, header = '', body = ''): void {
    try {
      this.#step.applySync(undefined, [step, header, body]);
    } catch (thrown) {
      if (this.#ended) return;
      // The guest catches what the skill throws, so it either ran out of memory or failed while reporting an error.
      const message = String(Object(thrown).message).slice(0, 2048);
      this.#ended = true;
      this.#ranOutOfMemory = this.#isolate.isDisposed;
      if (this.#ranOutOfMemory) sendOutcome({ kind: 'failed', reason: 'memory', message: '' });
      else sendOutcome({ kind: 'threw', inFunction: false, message });
      this.dispose();
    }
  }

  #serve(name: unknown, header: unknown, raw: unknown): BridgeReply {
    try {
      if (this.#ended) throw new Error('The call has ended.');
      if (typeof name !== 'string' || typeof header !== 'string')
        throw new TypeError('The bridge accepts only strings and bytes.');
      const body = raw instanceof ArrayBuffer ? Buffer.from(raw) : typeof raw === 'string' ? raw : undefined;
      if (name === 'request' || name === 'notify' || name === 'end') return this.#forward(name, header, body);
      const service = Object.hasOwn(this.#services, name) ? this.#services[name] : undefined;
      if (!service) throw new Error(`There is no service '${name}'.`);
      const { value, bytes } = service(parseJson(header) as never, body) ?? {};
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
      // Stops any skill code that is still running, even an endless loop in a `finally`.
      this.#ended = true;
      this.dispose();
    }
    return '{}';
  }
}
