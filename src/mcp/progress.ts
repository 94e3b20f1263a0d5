/** Turns a call's events into rate-limited MCP progress notifications, with a heartbeat against client timeouts. */
import type { ServerContext } from '@modelcontextprotocol/server';
import type { SandboxEvent } from '../broker/events.ts';
import { toSingleLine } from '../display-text.ts';

const TICK_MS = 250;
const TICKS_PER_HEARTBEAT = 20;
/** After this many notifications, only the heartbeat is sent. */
const MAX_EVENT_NOTIFICATIONS = 100;
const MAX_MESSAGE_LENGTH = 200;

function describeEvent(event: SandboxEvent): string | undefined {
  switch (event.type) {
    case 'approval.requested':
      return 'Waiting for approval';
    case 'install.started':
      return `Installing ${event.packages.join(', ')}`;
    case 'install.progress':
      return event.message;
    case 'run.started':
      return `Running ${event.skill}`;
    case 'log':
      return `The skill printed: ${event.text.slice(0, MAX_MESSAGE_LENGTH).trim()}`;
    case 'network.request':
      return `Requesting ${event.url}`;
    case 'call.retry':
      return `Trying again after ${event.code}`;
    default:
      return undefined;
  }
}

/** Returns undefined if the client did not ask for progress. */
export function reportProgress({ mcpReq }: ServerContext) {
  const progressToken = mcpReq._meta?.progressToken;
  if (progressToken === undefined) return undefined;
  let [progress, quietTicks] = [0, 0];
  let pendingMessage: string | undefined;

  function send(): void {
    const message = toSingleLine(pendingMessage?.slice(0, MAX_MESSAGE_LENGTH).toWellFormed() ?? 'Still working');
    [pendingMessage, quietTicks] = [undefined, 0];
    // A failure to send is ignored: the call's abort signal reports a disconnected client.
    mcpReq
      .notify({ method: 'notifications/progress', params: { progressToken, progress: ++progress, message } })
      .catch(() => {});
  }

  const timer = setInterval(() => {
    if (++quietTicks >= TICKS_PER_HEARTBEAT || (pendingMessage && progress < MAX_EVENT_NOTIFICATIONS)) send();
  }, TICK_MS);
  return {
    onEvent(event: SandboxEvent) {
      pendingMessage = describeEvent(event) ?? pendingMessage;
      if (pendingMessage && progress === 0) send();
    },
    [Symbol.dispose]: () => clearInterval(timer),
  };
}
