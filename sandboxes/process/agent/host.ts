/** The agent's connection to the host, on stdin and stdout, with one stream for each request. */
import { Socket } from 'node:net';
import type { Duplex } from 'node:stream';
import { joinPipes } from '../../../src/backends/process/join-pipes.ts';
import { Multiplexer } from '../../../src/backends/process/multiplexer.ts';
import type { AgentRequest } from '../../../src/backends/process/protocol.ts';
import { parseJson } from '../../../src/json.ts';

// `process.stdout` would block on a full pipe.
const connection = joinPipes(new Socket({ fd: 0, writable: false }), new Socket({ fd: 1, readable: false }));
const multiplexer = new Multiplexer(connection, { onClose: () => process.exit() });

export const openRequest = (request: AgentRequest): Duplex => multiplexer.open(JSON.stringify(request));

/** Resolves once the host has finished with a request. */
export const waitForClose = (stream: Duplex): Promise<unknown> =>
  new Promise((resolve) => stream.resume().on('close', resolve));

export const sendRequest = (request: AgentRequest): Promise<unknown> => waitForClose(openRequest(request).end());

export async function readAnswer<Answer>(request: AgentRequest): Promise<Answer> {
  const chunks: Buffer[] = [];
  await waitForClose(
    openRequest(request)
      .on('data', (chunk) => chunks.push(chunk))
      .end(),
  );
  return parseJson(String(Buffer.concat(chunks)));
}
