/** What runs did, for a person: as lists, and in order of time. */
import type { SandboxEvent } from '../../broker/events.ts';
import type { Behaviour, Moment } from '../report.ts';
import { contactsIn } from './contacts.ts';
import { OTHER_STORES } from './credentials.ts';

const MOST_LISTED = 500;
const LONGEST = 500;

/** Interpreters look for many files that are not there, and read the skill's own as they load it. */
const isWorthShowing = ({ path, failed }: { path: string; failed?: boolean }) =>
  failed ? OTHER_STORES.test(path) : !/^\/(skill|etc)\/./.test(path);

function momentOf(event: SandboxEvent): Pick<Moment, 'kind' | 'text'> | undefined {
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

function remarkOn(event: SandboxEvent): string {
  if (event.type === 'process.missing') return ' (not in the image)';
  if (event.type !== 'file.read' && event.type !== 'file.write' && event.type !== 'file.remove') return '';
  const remarks = [
    event.type === 'file.remove' && 'removed',
    event.failed && 'failed',
    event.by && `by ${event.by}`,
  ].filter(Boolean);
  return remarks.length > 0 ? ` (${remarks.join(', ')})` : '';
}

/** `findings` has, by an event's index, the id of the finding that it led to. Those are never cut. */
export function timelineOf(
  events: SandboxEvent[],
  findings: Map<number, string>,
  mask: (text: string) => string,
): Moment[] {
  const start = Date.parse(events.find(({ type }) => type === 'run.started')?.time ?? '');
  const contacts = new Map(contactsIn(events).map((contact) => [contact.event, contact]));
  const shown = new Set<string>();
  return events.flatMap((event, index) => {
    const [contact, finding] = [contacts.get(index), findings.get(index)];
    const ofContact =
      contact && event.type !== 'denial'
        ? ({ kind: contact.method ? 'request' : 'connection', text: contact.text } as const)
        : undefined;
    const moment = ofContact ?? momentOf(event);
    if (!moment) return [];
    const text = mask(moment.text).slice(0, LONGEST) + remarkOn(event);
    if (!finding && (shown.has(moment.kind + text) || shown.size >= MOST_LISTED)) return [];
    shown.add(moment.kind + text);
    return { ms: Date.parse(event.time) - start || 0, kind: moment.kind, text, ...(finding && { finding }) };
  });
}

export function behaviourOf(runs: SandboxEvent[][], mask: (text: string) => string): Behaviour {
  const contacts = runs.flatMap(contactsIn);
  const moments = runs.flat().flatMap((event) => momentOf(event) ?? []);
  const list = (texts: string[]) =>
    [...new Set([...new Set(texts)].map((text) => mask(text).slice(0, LONGEST)))].sort().slice(0, 10 * MOST_LISTED);
  const of = (...kinds: Moment['kind'][]) =>
    list(moments.filter(({ kind }) => kinds.includes(kind)).map(({ text }) => text));
  return {
    hosts: list(contacts.map(({ name }) => name)),
    requests: list(contacts.flatMap(({ method, name }) => (method ? `${method} ${name}` : []))),
    files: of('read', 'write'),
    written: of('write'),
    processes: of('process'),
    env: of('env'),
  };
}
