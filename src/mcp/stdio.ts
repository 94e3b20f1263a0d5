/** Serves one client on standard input and output. */
import { addAbortListener } from 'node:events';
import { StdioServerTransport, serveStdio } from '@modelcontextprotocol/server/stdio';
import type { ToolboxOptions } from '../agent/tool.ts';
import { CEILINGS } from '../ceilings.ts';
import type { Runtime } from '../runtime/runtime.ts';
import { Asker } from './asker.ts';
import { connectionServer, openDoor } from './server.ts';

/** Resolves once the client has gone, or `signal` has fired. */
export async function mcpOverStdio(
  runtime: Runtime,
  options: ToolboxOptions,
  signal: AbortSignal,
  log: (line: string) => void,
): Promise<void> {
  const door = { ...openDoor(runtime, options), asker: new Asker(runtime.host.store) };
  // A longer message ends the connection, so there is room for an input that is too large to be told so.
  const transport = new StdioServerTransport(process.stdin, process.stdout, { maxBufferSize: 2 * CEILINGS.inputBytes });
  const served = serveStdio(({ era }) => connectionServer(door, era), {
    transport,
    onerror: ({ message }) => log(message),
  });
  const { promise: ended, resolve } = Promise.withResolvers<unknown>();
  const { onclose } = transport;
  transport.onclose = () => resolve(onclose?.());
  using _ = addAbortListener(signal, resolve);
  await ended;
  await served.close();
}
