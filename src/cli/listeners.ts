/** Who hears of a call at the command line: the person at the terminal, and the file of `--events`. */
import { openSync, writeSync } from 'node:fs';
import { isatty } from 'node:tty';
import type { SandboxEvent } from '../broker/events.ts';
import { describeCause, SandboxError } from '../errors.ts';
import type { SandboxOptions } from '../runtime/sandbox-options.ts';
import type { ExecFlags } from './flags.ts';
import { showProgress } from './progress.ts';
import { formatJson } from './terminal.ts';

function createEventWriter(destination: string): (event: SandboxEvent) => void {
  if (destination === '-') return (event) => process.stderr.write(formatJson(event, 0));
  try {
    const descriptor = openSync(destination, 'a', 0o600);
    return (event) => writeSync(descriptor, formatJson(event, 0));
  } catch (error) {
    throw new SandboxError(
      'INVALID_INPUT',
      `--events cannot write to ${destination}: ${describeCause(error)}.`,
      'Name a writable file, or - for stderr.',
    );
  }
}

export async function createListeners({ events }: ExecFlags): Promise<Pick<SandboxOptions, 'onApproval' | 'onEvent'>> {
  const record = events === undefined ? undefined : createEventWriter(events);
  return {
    onApproval: isatty(0) && isatty(2) ? (await import('./approval-prompt.ts')).askOnTerminal : undefined,
    onEvent(event) {
      record?.(event);
      if (events !== '-') showProgress(event);
    },
  };
}
