import type { SandboxEvent } from '../broker/events.ts';
import { toSingleLine } from './terminal.ts';

/** An install can take minutes, and should not look like a hang. */
export function showProgress(event: SandboxEvent): void {
  if (event.type === 'install.started')
    process.stderr.write(`Installing ${toSingleLine(event.packages.join(', ').slice(0, 500))}\n`);
}
