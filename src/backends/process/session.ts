/** Serves an agent's requests from the call's broker, and stops the run if the agent breaks the protocol. */
import { type Duplex, Readable } from 'node:stream';
import type { Broker } from '../../broker/broker.ts';
import { QuotaError } from '../../broker/files/errors.ts';
import * as transfer from '../../broker/files/transfer.ts';
import { SandboxError, toSandboxError } from '../../errors.ts';
import { type Limits, limitError } from '../../policy/limits.ts';
import { KB } from '../../units.ts';
import type { Invocation } from '../backend.ts';
import type { StopCause } from '../function-end.ts';
import { PROTOCOL_VIOLATION, type RequestHandler } from './agent-channel.ts';
import type { DriverSandbox } from './driver.ts';
import type { AgentRequest, EndRequest } from './protocol.ts';
import { ChangeReceiver } from './receive-changes.ts';
import { streamInputs } from './send-inputs.ts';
import { emitTraceEvents } from './trace.ts';
import type { WorkspaceCopy } from './workspace-copy/plan.ts';

export interface SessionContext {
  sandbox: DriverSandbox;
  broker: Broker;
  invocation: Invocation;
  inputs: transfer.InputListing;
  copy?: WorkspaceCopy;
  limits: Limits;
  assertNotEnded(): void;
  /** The agent starts the skill once this has resolved. */
  onStart(agentCpuMs: number): Promise<void>;
  onProxy(stream: Duplex): Promise<void>;
  onEnd(end: EndRequest): void;
  stop(error: SandboxError): void;
}

type Op = AgentRequest['op'];

const REPEATABLE: Op[] = ['proxy', 'listening', 'lookup'];
/** More than a pipe holds. By the time a function has printed this much, its `function` report has arrived. */
const PIPE_BYTES = 256 * KB;

export class AgentSession {
  /** The bytes that the function runner has reported. */
  readonly reports: Buffer[] = [];
  readonly #context: SessionContext;
  readonly #seen = new Set<Op>();
  readonly #stopCause = Promise.withResolvers<StopCause>();

  constructor(context: SessionContext) {
    this.#context = context;
  }

  /** Tells the agent to fire a function's `ctx.signal`. Returns false if the skill cannot be a function. */
  abortFunction(cause: StopCause): boolean {
    if (this.#context.invocation.form === 'program' || !this.#seen.has('await-stop')) return false;
    this.#stopCause.resolve(cause);
    return true;
  }

  readonly serve: RequestHandler = (request, stream) => {
    const { sandbox, stop } = this.#context;
    this.#serve(request, stream).catch((error) => {
      if (error instanceof QuotaError) stop(error.limitError);
      else stop(error instanceof SandboxError ? error : sandbox.interruptedError(PROTOCOL_VIOLATION));
    });
  };

  /** Input files are sent only before `started`, and all else only after it, while the skill's clock is running. */
  #assertInOrder(op: Op): void {
    const belongsBeforeStart = op === 'inputs' || op === 'started';
    const isInOrder = op === 'end' || belongsBeforeStart !== this.#seen.has('started');
    if (!isInOrder || (this.#seen.has(op) && !REPEATABLE.includes(op))) throw new Error(`${op} is out of order`);
    this.#seen.add(op);
  }

  async #serve(request: AgentRequest, stream: Duplex): Promise<void> {
    const { sandbox, broker, invocation, inputs, copy, limits, assertNotEnded, onStart, onProxy, onEnd, stop } =
      this.#context;
    const { files, eventLog } = broker;
    this.#assertInOrder(request.op);
    const reply = (content: Buffer | Readable) => {
      if (!(content instanceof Readable)) return void stream.resume().end(content);
      content.on('error', () => stream.destroy()).pipe(stream.resume().on('close', () => content.destroy()));
    };
    switch (request.op) {
      case 'inputs':
        return reply(streamInputs(files, inputs, copy).on('error', (error) => stop(toSandboxError(error))));
      case 'stdin':
        return reply(invocation.stdin);
      case 'input':
        return reply(invocation.input ?? Buffer.alloc(0));
      case 'signals':
        return reply(invocation.signals ?? Buffer.alloc(0));
      case 'await-stop':
        return reply(Buffer.from(JSON.stringify(await this.#stopCause.promise)));
      case 'proxy':
        return onProxy(stream);
      case 'end':
        return onEnd(request);
      case 'started':
        sandbox.assertConfined(request.hasSeccomp);
        transfer.markTransferred(files, inputs);
        await onStart(request.cpuMs);
        break;
      case 'listening':
        broker.withdrawLoopbackDenials(request.port);
        break;
      case 'trace':
      case 'lookup':
        if (!broker.tracing) throw new Error('tracing is off');
        if (request.op === 'trace')
          await emitTraceEvents(stream.iterator({ destroyOnReturn: false }), eventLog, sandbox.installationPaths);
        else eventLog.emit({ type: 'name.asked', name: request.name, address: request.address });
        break;
      case 'stdout':
      case 'stderr':
      case 'report':
        await this.#receiveOutput(request.op, stream);
        break;
      case 'changes':
        await new ChangeReceiver(broker, limits).receive(stream, assertNotEnded);
    }
    stream.resume().end();
  }

  async #receiveOutput(name: 'stdout' | 'stderr' | 'report', stream: Readable): Promise<void> {
    const { broker, limits, invocation } = this.#context;
    let bytes = 0;
    for await (const chunk of stream.iterator({ destroyOnReturn: false })) {
      bytes += chunk.length;
      if (name === 'report') this.reports.push(Buffer.from(chunk));
      else broker[name].write(chunk);
      // A program's stdout is its result. A function's stdout is only a log, which the broker truncates.
      const isProgram = invocation.form !== 'function' && this.reports.length === 0;
      const isResult = name === 'report' || (name === 'stdout' && isProgram);
      if (isResult && bytes > limits.output + PIPE_BYTES) throw limitError('output', limits);
    }
  }
}
