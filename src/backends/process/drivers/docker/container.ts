/** One container, which serves one call. Its keeper holds its life, and its agent speaks for the skill. */

import type { ServerHttp2Stream } from 'node:http2';
import type { Socket } from 'node:net';
import type { Duplex } from 'node:stream';
import type Docker from 'dockerode';
import { parseJson } from '../../../../json.ts';
import { MB } from '../../../../units.ts';
import { type AgentRequest, agentRequest } from '../../protocol.ts';
import { MAX_CORES, RUNTIME_DIR, type SandboxConfig, SKILL_USER, toContainerOptions } from './container-options.ts';
import { getHttpStatus, requestEngine, toEngineError, unavailableError, withTimeout } from './engine.ts';
import { demultiplexStdio } from './stdio.ts';

/** A tar file whose length is known. */
export interface Archive {
  bytes: number;
  chunks: Iterable<Buffer> | AsyncIterable<Buffer>;
}

/** `unknown` is where the engine was asked to create the container, and its answer never came. */
export type RemovalResult = 'done' | 'failed' | 'unknown';

/** Well within the minute after which the keeper gives up. */
const HEARTBEAT_INTERVAL_MS = 10_000;
const START_TIMEOUT_MS = 60_000;
const HTTP2_OPTIONS = {
  settings: { initialWindowSize: MB / 4, maxFrameSize: MB, maxConcurrentStreams: 160, maxHeaderListSize: 65_536 },
  maxSessionMemory: 64,
};

function parseRequest(header: unknown): AgentRequest | undefined {
  try {
    return agentRequest.parse(parseJson(decodeURIComponent(String(header))));
  } catch {
    return undefined;
  }
}

async function removeFromEngine(container: Docker.Container): Promise<void> {
  try {
    await container.remove({ force: true, ...withTimeout() }).catch(async (error) => {
      if (getHttpStatus(error) !== 409) throw error;
      // The engine has begun to remove it already. Should that fail, the answer is still a 200.
      const { Error: failure } = await container.wait({ condition: 'removed', ...withTimeout() });
      if (failure?.Message) throw new Error(failure.Message);
    });
  } catch (error) {
    if (getHttpStatus(error) !== 404) throw error;
  }
}

export class Container {
  /** Resolves when the host has nothing left to do for it but wait. */
  readonly launched: Promise<void>;
  /** Resolves when the agent waits for its job, with the stream to answer on. */
  readonly ready: Promise<ServerHttp2Stream>;
  /** Resolves, with what happened, once the container is of no more use. */
  readonly lost: Promise<string>;
  isUsable = true;
  /** What the engine could not enforce, and that a call can do without. */
  warnings: string[] = [];
  /** Until there is a call, the agent may ask for nothing but its job. */
  serve: ((request: AgentRequest, stream: ServerHttp2Stream) => void) | undefined;

  readonly #launched = Promise.withResolvers<void>();
  readonly #lost = Promise.withResolvers<string>();
  readonly #requests = new AbortController();
  readonly #sockets: Socket[] = [];
  readonly #created: Promise<Docker.Container>;
  readonly #heartbeat = setInterval(() => this.#isLoading || this.#init?.write('\n'), HEARTBEAT_INTERVAL_MS).unref();
  #init: Duplex | undefined;
  #isLoading = false;
  #stderr = '';
  #removal: Promise<RemovalResult> | undefined;

  constructor(docker: Docker, shape: SandboxConfig, owner: string) {
    this.lost = this.#lost.promise;
    this.launched = this.#launched.promise;
    this.#created = this.#create(docker, shape, owner);
    const timer = setTimeout(() => this.#lose('took too long'), START_TIMEOUT_MS);
    const failed = this.lost.then((how) => {
      throw unavailableError(
        `The container ${how} as it started. ${this.#stderr}`.trim(),
        'Run `sandbox image build`, and then `sandbox doctor`.',
      );
    });
    this.ready = Promise.race([this.#start(), failed])
      .catch((error) => Promise.reject(toEngineError(error)))
      .finally(() => clearTimeout(timer));
    this.ready.catch(() => this.remove());
  }

  /**
   * Has the keeper unpack the dependencies and the skill, where the skill's user cannot change them. Returns the most
   * processor time that this can have taken.
   */
  async load(dependencies: Archive | undefined, skill: Archive): Promise<number> {
    const startedAt = performance.now();
    const keeper = this.#init as Duplex;
    const loaded = new Promise((resolve) => keeper.once('data', resolve));
    const send = (chunk: string | Buffer) => new Promise((resolve) => keeper.write(chunk, resolve));
    this.#isLoading = true;
    keeper.write(`\nload ${dependencies?.bytes ?? 0} ${skill.bytes}\n`);
    for (const { chunks } of dependencies ? [dependencies, skill] : [skill]) {
      for await (const chunk of chunks) if (this.isUsable) await send(chunk);
    }
    this.#isLoading = false;
    await loaded;
    return (performance.now() - startedAt) * MAX_CORES;
  }

  /** The engine's own figures, as JSON Lines, about once a second. */
  async stats(signal: AbortSignal): Promise<NodeJS.ReadableStream> {
    const options = { stream: true, abortSignal: signal } as const;
    return (await this.#created).stats(options);
  }

  /** Never rejects. After a failure, the next call tries again. */
  remove(): Promise<RemovalResult> {
    this.#lose('was removed');
    this.#removal ??= this.#created.then(
      (container) =>
        removeFromEngine(container).then(
          () => 'done',
          () => {
            this.#removal = undefined;
            return 'failed';
          },
        ),
      (error) => (getHttpStatus(error) || Object(error).syscall === 'connect' ? 'done' : 'unknown'),
    );
    return this.#removal;
  }

  #lose(how: string): void {
    this.isUsable = false;
    this.#lost.resolve(how);
    clearInterval(this.#heartbeat);
    this.#requests.abort();
    for (const socket of this.#sockets) socket.destroy();
  }

  /** dockerode's own call drops the warnings, which is where the engine says that it will ignore a limit. */
  async #create(docker: Docker, shape: SandboxConfig, owner: string): Promise<Docker.Container> {
    type Created = { Id: string; Warnings: string[] | null };
    const { Id, Warnings } = await requestEngine<Created>(
      docker,
      'POST',
      '/containers/create',
      toContainerOptions(shape, owner),
    );
    this.warnings = Warnings ?? [];
    return docker.getContainer(Id);
  }

  async #start(): Promise<ServerHttp2Stream> {
    const container = await this.#created;
    const dropped = this.warnings.find((warning) => /discard/i.test(warning));
    if (dropped)
      throw unavailableError(
        `The Docker engine cannot enforce a limit: ${dropped}`,
        'Use an engine with cgroups for memory, CPU and processes. A rootless one needs cgroup v2.',
      );

    // dockerode never ends a request that is to carry stdin, so a refused one would stay open.
    const abortSignal = this.#requests.signal;
    const streams = { stream: true, stdin: true, stdout: true, stderr: true };
    this.#init = this.#adopt(await container.attach({ ...streams, hijack: true, abortSignal }));
    await container.start({ abortSignal });
    const agent = await container.exec({
      Cmd: ['bash', `${RUNTIME_DIR}/start-agent.sh`],
      User: SKILL_USER,
      WorkingDir: '/scratch',
      AttachStdin: true,
      AttachStdout: true,
      AttachStderr: true,
      abortSignal,
    });
    const stdio = this.#adopt(await agent.start({ hijack: true, stdin: true, abortSignal }));
    this.#launched.resolve();
    return this.#listen(stdio);
  }

  /** An idle container never keeps the host alive. A call's own timer does. */
  #adopt(stream: NodeJS.ReadWriteStream): Duplex {
    const socket = (stream as Socket).unref();
    const stdio = demultiplexStdio(socket, (bytes) => {
      this.#stderr = (this.#stderr + bytes.subarray(-1000)).slice(-1000);
    });
    this.#sockets.push(socket);
    if (!this.isUsable) this.#lose('was removed');
    return stdio.on('close', () => this.#lose('ended'));
  }

  #listen(stdio: Duplex): Promise<ServerHttp2Stream> {
    const session = process.getBuiltinModule('node:http2').performServerHandshake(stdio, HTTP2_OPTIONS);
    session.setLocalWindowSize(16 * MB);
    const job = Promise.withResolvers<ServerHttp2Stream>();
    const misbehaved = () => this.#lose('was stopped for breaking the protocol');
    session.on('error', misbehaved).on('close', misbehaved);
    session.on('stream', (stream, headers) => {
      stream.on('error', () => {});
      const request = parseRequest(headers.request);
      if (!request || !this.isUsable || (request.op === 'job') === Boolean(this.serve)) return misbehaved();
      if (this.serve) this.serve(request, stream);
      else job.resolve(stream);
    });
    return job.promise;
  }
}
