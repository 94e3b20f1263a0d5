/** The host's end of the connection to an agent: an HTTP/2 server on the agent's standard input and output. */
import { performServerHandshake, type ServerHttp2Stream } from 'node:http2';
import type { Duplex } from 'node:stream';
import { tryOrUndefined } from '../../errors.ts';
import { parseJson } from '../../json.ts';
import { MB } from '../../units.ts';
import { type AgentJob, type AgentRequest, agentRequest } from './protocol.ts';

export type RequestHandler = (request: AgentRequest, stream: ServerHttp2Stream) => void;

export interface AgentChannel {
  /** Sends the agent its job. Every later request goes to `handler`. */
  start(job: AgentJob, handler: RequestHandler): void;
}

export const PROTOCOL_VIOLATION = 'was stopped for breaking the protocol';

const HTTP2_OPTIONS = {
  settings: { initialWindowSize: MB / 4, maxFrameSize: MB, maxConcurrentStreams: 160, maxHeaderListSize: 65_536 },
  maxSessionMemory: 64,
};

/** Resolves once the agent asks for its job. After `closed` fires, no request is served. */
export function acceptAgent(stdio: Duplex, closed: AbortSignal, onViolation: () => void): Promise<AgentChannel> {
  const { promise, resolve } = Promise.withResolvers<AgentChannel>();
  let serve: RequestHandler | undefined;
  const session = performServerHandshake(stdio, HTTP2_OPTIONS);
  session.setLocalWindowSize(16 * MB);
  session.on('error', onViolation).on('close', onViolation);
  session.on('stream', (stream, headers) => {
    stream.on('error', () => {});
    const request = tryOrUndefined(() => agentRequest.parse(parseJson(decodeURIComponent(String(headers.request)))));
    // Until it has a job the agent may ask only for that, and afterwards it may not ask for another.
    const isAllowed = serve ? request?.op !== 'job' : request?.op === 'job';
    if (!request || !isAllowed || closed.aborted) return onViolation();
    if (serve) return serve(request, stream);
    resolve({
      start(job, handler) {
        serve = handler;
        stream.respond();
        stream.resume().end(JSON.stringify(job));
      },
    });
  });
  return promise;
}
