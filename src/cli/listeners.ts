/** Creates the CLI's listeners for a call: the approval prompt, install progress, and the `--events` writer. */
import { openSync, writeSync } from 'node:fs';
import { isatty } from 'node:tty';
import type { Approver } from '../approvals/request.ts';
import type { SandboxEvent } from '../broker/events.ts';
import { describeCause, invalidInput } from '../errors.ts';
import type { SandboxOptions } from '../runtime/sandbox-options.ts';
import type { ExecFlags } from './flags.ts';
import { formatJson, toSingleLine } from './terminal.ts';

/** An install can take minutes, and without a message the command would seem to hang. */
export function showProgress(event: SandboxEvent): void {
  if (event.type === 'install.started')
    process.stderr.write(`Installing ${toSingleLine(event.packages.join(', ').slice(0, 500))}\n`);
  if (event.type === 'install.progress') process.stderr.write(`  ${toSingleLine(event.message)}\n`);
}

function createEventWriter(destination: string): (event: SandboxEvent) => void {
  if (destination === '-') return (event) => process.stderr.write(formatJson(event, 0));
  try {
    const descriptor = openSync(destination, 'a', 0o600);
    return (event) => writeSync(descriptor, formatJson(event, 0));
  } catch (error) {
    const hint = 'Name a writable file, or - for stderr.';
    throw invalidInput(`--events cannot write to ${destination}: ${describeCause(error)}.`, hint);
  }
}

/** A skill that reads a pipe can still ask about a host. Its other approvals are then left to flags and the queue. */
export async function createHostApprover(): Promise<Approver | undefined> {
  const prompt = isatty(2) ? await import('./approval-prompt.ts') : undefined;
  return prompt?.hasTerminal() ? prompt.askOnTerminal : undefined;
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
