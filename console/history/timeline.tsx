/** Shows a call's events in order, each with its time since the call began. */
import type { Tone } from '../components/badge.tsx';
import { Code } from '../components/text.tsx';
import { formatDuration } from '../format.ts';
import type { ExecutionRecord, SandboxEvent } from '../types.ts';

function describeEvent(event: SandboxEvent): [text: string, tone?: Tone] {
  switch (event.type) {
    case 'call.started':
      return [event.target];
    case 'approval.requested':
      return [event.kind, 'warn'];
    case 'approval.decided':
      return [
        `${event.kind}: ${event.approved ? 'approved' : 'denied'} by ${event.by}`,
        event.approved ? 'good' : 'bad',
      ];
    case 'install.started':
      return [event.packages.join(', ')];
    case 'run.started':
      return [`${event.skill} (${event.backend})`, 'busy'];
    case 'run.assigned':
      return [event.worker, 'busy'];
    case 'log':
      return [`${event.stream}: ${event.text.replace(/\n$/, '')}`];
    case 'network.request':
      return [`${event.method} ${event.url}${event.secrets.length > 0 ? `, with ${event.secrets.join(', ')}` : ''}`];
    case 'network.response':
      return [`${event.status} from ${event.url}`, event.status >= 400 ? 'warn' : undefined];
    case 'network.failed':
      return [`${event.method} ${event.url}: ${event.message}`, 'bad'];
    case 'file.read':
    case 'file.write':
    case 'file.remove':
      return [event.path];
    case 'call.nested':
    case 'call.fallback':
      return [event.childId, 'busy'];
    case 'call.retry':
      return [`attempt ${event.attempt} in ${formatDuration(event.delayMs)}, after ${event.code}`, 'warn'];
    case 'denial':
      return [`${event.kind}: ${event.target}`, 'bad'];
    case 'call.ended':
      return [event.code ?? event.status, event.code ? 'bad' : 'good'];
    default: {
      const { type, time, executionId, ...details } = event;
      return [JSON.stringify(details).slice(1, -1)];
    }
  }
}

export function Timeline({ record: { events, createdAt } }: { record: ExecutionRecord }) {
  if (events.length === 0) return <p class="quiet">Nothing has been recorded.</p>;
  return (
    <ol class="timeline">
      {events.map((event, index) => {
        const [text, tone = 'neutral'] = describeEvent(event);
        return (
          <li key={index} class={tone}>
            <span class="quiet">+{formatDuration(Math.max(0, Date.parse(event.time) - Date.parse(createdAt)))}</span>{' '}
            <span>{event.type}</span> <Code of={text} />
          </li>
        );
      })}
    </ol>
  );
}
