/** Picks the commands and the file accesses out of a run's events. */
import type { EventDetails, SandboxEvent } from '../../broker/events.ts';

/** Returns the command line of a program that the skill ran, or tried to run. */
export function commandLineOf(event: SandboxEvent): string | undefined {
  if (event.type === 'process.missing') return event.command;
  return event.type === 'process.started' ? event.argv.join(' ') : undefined;
}

export type FileEvent = Extract<SandboxEvent, { type: 'file.read' | 'file.write' | 'file.remove' }>;

export const isFileEvent = <Event extends EventDetails>(
  event: Event,
): event is Extract<Event, { type: FileEvent['type'] }> =>
  event.type === 'file.read' || event.type === 'file.write' || event.type === 'file.remove';

/** Leaves out the attempts that failed. */
export const listAccessedPaths = (events: SandboxEvent[], type: FileEvent['type']): string[] =>
  events.flatMap((event) => (event.type === type && !event.failed ? event.path : []));
