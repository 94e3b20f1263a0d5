/** Asks the person at the terminal. */
import { createInterface } from 'node:readline/promises';
import { subjectRows } from '../operations/approval-view.ts';
import type { ApprovalRequest } from '../runtime/access.ts';
import { columns } from './terminal.ts';

let described: string | undefined;

async function ask(request: ApprovalRequest): Promise<boolean> {
  const { kind, skill, access, executionId, signal } = request;
  signal.throwIfAborted();
  if (described !== executionId) process.stderr.write(columns(subjectRows(request)));
  described = executionId;
  const question = {
    call: 'Run this call? [y/N] ',
    dangerous: `This skill is dangerous. To run it, type its name (${skill}): `,
    network: `Let it reach ${access.declaredHosts.join(', ')}? [y/N] `,
    install: 'Download its dependencies? [y/N] ',
  }[kind];
  // Left in its own line mode, the terminal turns Ctrl-C into the signal that cancels the call.
  using lines = createInterface({ input: process.stdin, output: process.stderr, terminal: false });
  const ended = new Promise<string>((resolve) => lines.once('close', () => resolve('')));
  const answer = (await Promise.race([lines.question(question, { signal }), ended])).trim().toLowerCase();
  return kind === 'dangerous' ? answer === skill : ['y', 'yes'].includes(answer);
}

let asking: Promise<unknown> = Promise.resolve();

/** A skill may make several calls at once. One answer must never go to two questions. */
export function askOnTerminal(request: ApprovalRequest): Promise<boolean> {
  const answer = asking.then(() => ask(request));
  asking = answer.catch(() => {});
  return answer;
}
