/** Serves the requests of one call's agent, from the call's broker. */
import type { ServerHttp2Stream } from 'node:http2';
import { Readable } from 'node:stream';
import { openContent } from '../../broker/files/scan.ts';
import {
  type InputListing,
  markTransferred,
  receiveDir,
  receiveFile,
  receiveLink,
  receiveRemoval,
} from '../../broker/files/transfer.ts';
import { FileError, QuotaError } from '../../broker/files/virtual-fs.ts';
import { SandboxError } from '../../errors.ts';
import { KB } from '../../units.ts';
import type { Run } from '../backend.ts';
import type { StopCause } from '../function-end.ts';
import { limitExceededError } from './limit-monitor.ts';
import type { AgentRequest, EndRequest } from './protocol.ts';
import { emitTraceEvents } from './trace.ts';

export interface SessionContext {
  run: Run;
  incoming: InputListing;
  /** The agent starts the skill once this has resolved. */
  onStart(cpuMs: number): Promise<void>;
  onProxy(stream: ServerHttp2Stream): void;
  onEnd(end: EndRequest): void;
  stop(error: SandboxError): void;
}

const REPEATABLE: AgentRequest['op'][] = [
  'file',
  'proxy',
  'output',
  'folder',
  'symlink',
  'skipped',
  'removed',
  'lookup',
];
/** More than a pipe holds. A function that has printed this much has long since reported that it is one. */
const PIPE_BYTES = 256 * KB;

const noSeccompError = () =>
  new SandboxError(
    'BACKEND_UNAVAILABLE',
    'The Docker engine applies no seccomp filter, so a skill could make any system call. Nothing was run.',
    'Set "seccomp-profile" to "builtin" in the engine\'s daemon.json, or remove that key, and restart the engine. Or use gVisor, with "container: {runtime: runsc}" in the policy.',
  );

export const interruptedError = (how: string): SandboxError =>
  new SandboxError(
    'INTERRUPTED',
    `The container ${how} before the call was over.`,
    'The skill may have done part of its work. Check that the Docker engine is running, and call again if that is safe.',
  );

export class AgentSession {
  /** What the runner has reported. */
  readonly reports: Buffer[] = [];
  readonly #context: SessionContext;
  readonly #seen = new Set<AgentRequest['op']>();
  readonly #stopCause = Promise.withResolvers<StopCause>();
  #entries = 0;

  constructor(context: SessionContext) {
    this.#context = context;
  }

  /** Has the agent fire a function's `ctx.signal`. Returns false if the skill cannot be a function. */
  fireSignal(cause: StopCause): boolean {
    if (this.#context.run.form === 'program' || !this.#seen.has('await-stop')) return false;
    this.#stopCause.resolve(cause);
    return true;
  }

  readonly serve = (request: AgentRequest, stream: ServerHttp2Stream): void => {
    this.#serve(request, stream).catch((error) => {
      const cause = error instanceof QuotaError ? error.limitError : error;
      this.#context.stop(
        cause instanceof SandboxError ? cause : interruptedError('was stopped for breaking the protocol'),
      );
    });
  };

  async #serve(request: AgentRequest, stream: ServerHttp2Stream): Promise<void> {
    const { run, incoming, onStart, onProxy, onEnd } = this.#context;
    const { files, eventLog: journal, tracing } = run.broker;
    // Before the start, the agent is still ours. After it, the clock is running and nothing more comes in.
    const isInOrder = request.op === 'end' || this.#seen.has('started') !== ['file', 'started'].includes(request.op);
    if (!isInOrder || (this.#seen.has(request.op) && !REPEATABLE.includes(request.op))) throw new Error('out of turn');
    this.#seen.add(request.op);
    stream.respond();
    const answer = (content: Buffer | Readable) => {
      const source = content instanceof Readable ? content : Readable.from([content]);
      source.on('error', () => stream.destroy()).pipe(stream.resume().on('close', () => source.destroy()));
    };
    switch (request.op) {
      case 'file':
        return answer(openContent(files, (incoming.files[request.index] as InputListing['files'][number]).node));
      case 'stdin':
        return answer(run.stdin);
      case 'input':
        return answer(run.input ?? Buffer.alloc(0));
      case 'await-stop':
        return answer(Buffer.from(JSON.stringify(await this.#stopCause.promise)));
      case 'proxy':
        return onProxy(stream);
      case 'end':
        return onEnd(request);
      case 'started':
        // gVisor answers system calls itself, and has its filter on the outside.
        if (!request.hasSeccomp && !/runsc|gvisor/.test(run.policy.container.runtime)) throw noSeccompError();
        markTransferred(files, incoming);
        await onStart(request.cpuMs);
        break;
      case 'removed':
        journal.emit({ type: 'file.remove', path: receiveRemoval(files, request.path) });
        break;
      case 'trace':
      case 'lookup':
        if (!tracing) throw new Error('tracing is off');
        if (request.op === 'trace') await emitTraceEvents(stream.iterator({ destroyOnReturn: false }), journal);
        else journal.emit({ type: 'name.asked', name: request.name, address: request.address });
        break;
      case 'stdout':
      case 'stderr':
      case 'report':
        await this.#receiveOutput(request.op, stream);
        break;
      case 'output':
      case 'folder':
      case 'symlink':
      case 'skipped':
        await this.#receiveEntry(request, stream);
    }
    stream.resume().end();
  }

  async #receiveOutput(name: 'stdout' | 'stderr' | 'report', stream: Readable): Promise<void> {
    const { broker, policy, form } = this.#context.run;
    let bytes = 0;
    for await (const chunk of stream.iterator({ destroyOnReturn: false })) {
      bytes += chunk.length;
      if (name === 'report') this.reports.push(Buffer.from(chunk));
      else broker[name].write(chunk);
      // A function's stdout is only a log.
      const isResult = name === 'report' || (name === 'stdout' && form !== 'function' && this.reports.length === 0);
      if (isResult && bytes > policy.limits.output + PIPE_BYTES) throw limitExceededError('output', policy.limits);
    }
  }

  async #receiveEntry(
    request: Extract<AgentRequest, { op: 'output' | 'folder' | 'symlink' | 'skipped' }>,
    stream: Readable,
  ): Promise<void> {
    const { broker, policy } = this.#context.run;
    const { files, eventLog: journal } = broker;
    if (++this.#entries > policy.limits.files) throw limitExceededError('files', policy.limits);
    const { path } = request;
    try {
      if (request.op === 'folder') receiveDir(files, path, request.mode);
      else if (request.op === 'symlink')
        journal.emit({ type: 'file.write', path: receiveLink(files, path, request.target) });
      else if (request.op === 'output')
        journal.emit({ type: 'file.write', path: await receiveFile(files, path, request.mode, stream) });
      else if (request.reason === 'name') files.invalidPaths.push(path);
      else
        journal.warn(
          `${JSON.stringify(path.slice(0, 200))} was left behind: it is a socket or a pipe, and holds no data.`,
        );
    } catch (error) {
      if (!(error instanceof FileError) || error.code !== 'ENAMETOOLONG') throw error;
      files.invalidPaths.push(path);
    }
  }
}
