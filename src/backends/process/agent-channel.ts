/** The host's end of the connection to an agent, over the agent's standard input and output. */
import type { Duplex } from 'node:stream';
import { tryOrUndefined } from '../../errors.ts';
import { parseJson } from '../../json.ts';
import { Multiplexer } from './multiplexer.ts';
import { type AgentJob, type AgentRequest, agentRequest } from './protocol.ts';

export type RequestHandler = (request: AgentRequest, stream: Duplex) => void;

export interface AgentChannel {
  /** Sends the agent its job. Every later request goes to `handler`. */
  start(job: AgentJob, handler: RequestHandler): void;
}

export const PROTOCOL_VIOLATION = 'was stopped for breaking the protocol';

/** Resolves once the agent asks for its job. After `closed` fires, no request is served. */
export function acceptAgent(stdio: Duplex, closed: AbortSignal, onViolation: () => void): Promise<AgentChannel> {
  const { promise, resolve } = Promise.withResolvers<AgentChannel>();
  let serve: RequestHandler | undefined;
  const onOpen = (text: string, stream: Duplex) => {
    const request = tryOrUndefined(() => agentRequest.parse(parseJson(text)));
    // Until it has a job the agent may ask only for that, and afterwards it may not ask for another.
    const isAllowed = serve ? request?.op !== 'job' : request?.op === 'job';
    if (!request || !isAllowed || closed.aborted) return onViolation();
    if (serve) return serve(request, stream);
    resolve({
      start(job, handler) {
        serve = handler;
        stream.resume().end(JSON.stringify(job));
      },
    });
  };
  new Multiplexer(stdio, { onOpen, onClose: onViolation });
  return promise;
}
