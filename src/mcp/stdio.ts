/** Serves one client on standard input and output. */
import { addAbortListener } from 'node:events';
import { serveStdio } from '@modelcontextprotocol/server/stdio';
import type { ToolboxOptions } from '../agent/tool.ts';
import type { Runtime } from '../runtime/runtime.ts';
import { Asker } from './asker.ts';
import { connectionServer, openDoor } from './server.ts';
import { ExactStdioTransport } from './stdio-transport.ts';

/** Resolves once the client has gone, or `signal` has fired. */
export async function mcpOverStdio(
  runtime: Runtime,
  options: ToolboxOptions,
  signal: AbortSignal,
  log: (line: string) => void,
): Promise<void> {
  const door = { ...openDoor(runtime, options), asker: new Asker(runtime.services.store) };
  const transport = new ExactStdioTransport();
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
