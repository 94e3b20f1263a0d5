/** Summarizes the events of observed runs for the report: as sorted lists, and as a timeline. */
import type { SandboxEvent } from '../../broker/events.ts';
import { SKILL_DIR } from '../../sandbox-paths.ts';
import { OTHER_CREDENTIAL_PATHS } from '../credentials.ts';
import type { Behaviour, TimelineEntry } from '../report.ts';
import { isFileEvent } from './events.ts';
import { findNetworkContacts } from './network-contacts.ts';

const MAX_TIMELINE_ENTRIES = 500;
const MAX_LISTED = 5000;
const MAX_TEXT_LENGTH = 500;

/**
 * Hides interpreter noise: probes for missing files (other than credentials), reads of system or skill files, and of
 * `.netrc`, which most HTTP clients open for every request.
 */
function isWorthShowing({ path, failed }: { path: string; failed?: boolean }): boolean {
  if (failed) return OTHER_CREDENTIAL_PATHS.test(path);
  return !path.endsWith('/.netrc') && ![SKILL_DIR, '/etc'].some((dir) => path.startsWith(`${dir}/`));
}

function toTimelineEntry(event: SandboxEvent): Pick<TimelineEntry, 'kind' | 'text'> | undefined {
  switch (event.type) {
    case 'file.read':
      return isWorthShowing(event) ? { kind: 'read', text: event.path } : undefined;
    case 'file.write':
    case 'file.remove':
      return { kind: 'write', text: event.path };
    case 'process.started':
      return { kind: 'process', text: event.argv.join(' ').replace(/^node .*\/run-script\.js \w+/, 'node') };
    case 'process.missing':
      return { kind: 'process', text: event.command };
    case 'env.read':
      return { kind: 'env', text: event.name };
    case 'code.generated':
      return { kind: 'code', text: event.code || 'eval' };
    case 'denial':
      return { kind: 'denial', text: `${event.target}: ${event.reason}` };
    default:
      return undefined;
  }
}

function formatRemarks(event: SandboxEvent): string {
  if (event.type === 'process.missing') return ' (not in the sandbox)';
  if (!isFileEvent(event)) return '';
  const { type, failed, by } = event;
  const remarks = [type === 'file.remove' && 'removed', failed && 'failed', by && `by ${by}`].filter(Boolean);
  return remarks.length > 0 ? ` (${remarks.join(', ')})` : '';
}

/** `findings` maps an event's index to the id of the finding that it caused. Those events are never omitted. */
export function buildTimeline(
  events: SandboxEvent[],
  findings: Map<number, string>,
  redact: (text: string) => string,
): TimelineEntry[] {
  const start = Date.parse(events.find(({ type }) => type === 'run.started')?.time ?? '');
  const contacts = new Map(findNetworkContacts(events).map((contact) => [contact.eventIndex, contact]));
  const shown = new Set<string>();
  return events.flatMap((event, index) => {
    const [contact, finding] = [contacts.get(index), findings.get(index)];
    const kind = contact?.method ? 'request' : 'connection';
    const entry = contact && event.type !== 'denial' ? ({ kind, text: contact.text } as const) : toTimelineEntry(event);
    if (!entry) return [];
    const text = redact(entry.text).slice(0, MAX_TEXT_LENGTH) + formatRemarks(event);
    if (!finding && (shown.has(entry.kind + text) || shown.size >= MAX_TIMELINE_ENTRIES)) return [];
    shown.add(entry.kind + text);
    return { ms: Date.parse(event.time) - start || 0, kind: entry.kind, text, ...(finding && { finding }) };
  });
}

export function summarizeBehaviour(runs: { events: SandboxEvent[] }[], redact: (text: string) => string): Behaviour {
  const contacts = runs.flatMap(({ events }) => findNetworkContacts(events));
  const entries = runs.flatMap(({ events }) => events.flatMap((event) => toTimelineEntry(event) ?? []));
  const shorten = (text: string) => redact(text).slice(0, MAX_TEXT_LENGTH);
  const toSortedList = (texts: string[]) => [...new Set([...new Set(texts)].map(shorten))].sort().slice(0, MAX_LISTED);
  const listKinds = (...kinds: TimelineEntry['kind'][]) =>
    toSortedList(entries.filter(({ kind }) => kinds.includes(kind)).map(({ text }) => text));
  return {
    hosts: toSortedList(contacts.map(({ name }) => name)),
    requests: toSortedList(contacts.flatMap(({ method, name }) => (method ? `${method} ${name}` : []))),
    files: listKinds('read', 'write'),
    written: listKinds('write'),
    processes: listKinds('process'),
    env: listKinds('env'),
  };
}
