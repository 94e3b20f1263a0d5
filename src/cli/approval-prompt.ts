/** Prompts the user at the terminal to approve or deny a call. */
import { closeSync, constants, openSync, readSync } from 'node:fs';
import { createInterface } from 'node:readline/promises';
import { isatty, ReadStream } from 'node:tty';
import type { ApprovalRequest, ApproverAnswer } from '../approvals/request.ts';
import { tryOrUndefined } from '../errors.ts';
import { approvalSummaryRows, hostSummaryRows, summarizeChanges } from '../operations/approval-summary.ts';
import { describeDownload, type RequestedPackage } from '../packages/downloads.ts';
import { foldName } from '../skill-name.ts';
import { holdRawOutput } from './raw-output.ts';
import { formatColumns } from './terminal.ts';

const TERMINAL = '/dev/tty';

let lastDescribedCall: string | undefined;

/** Whether a person can type an answer, even though standard input may be a pipe. */
export const hasTerminal = (): boolean =>
  isatty(0) || tryOrUndefined(() => closeSync(openSync(TERMINAL, 'r')) ?? true) === true;

/** What was typed before a question appeared was meant for something else, such as a prompt that the skill printed. */
export function discardTypedText(): void {
  const descriptor = tryOrUndefined(() => openSync(TERMINAL, constants.O_RDONLY | constants.O_NONBLOCK));
  if (descriptor === undefined) return;
  // Raw mode makes an unfinished line readable too.
  const terminal = new ReadStream(descriptor).setRawMode(true);
  while (tryOrUndefined(() => readSync(descriptor, Buffer.alloc(4096))));
  terminal.setRawMode(false).destroy();
}

export async function readAnswer(question: string, signal: AbortSignal): Promise<string> {
  using resources = new DisposableStack();
  // Piped input belongs to the skill, and must never be taken for an answer.
  const input = isatty(0)
    ? process.stdin
    : resources.adopt(new ReadStream(openSync(TERMINAL, 'r')), (tty) => tty.destroy());
  resources.defer(() => void (signal.aborted && process.stderr.write('\n')));
  // `terminal: false` leaves the terminal in line mode, where Ctrl-C sends the SIGINT that cancels the call.
  using lines = createInterface({ input, output: process.stderr, terminal: false });
  const ended = new Promise<string>((resolve) => lines.once('close', () => resolve('')));
  const typed = lines.question(question, { signal }).catch((error) => Promise.reject(signal.reason ?? error));
  return (await Promise.race([typed, ended])).trim().toLowerCase();
}

export const isYes = (answer: string) => answer === 'y' || answer === 'yes';

async function ask(request: ApprovalRequest): Promise<ApproverAnswer> {
  const { kind, skill, access, changes, host, executionId, signal } = request;
  signal.throwIfAborted();
  using _held = holdRawOutput();
  if (host) discardTypedText();
  if (host) process.stderr.write(formatColumns(hostSummaryRows(request, host)));
  else if (changes) process.stderr.write(summarizeChanges(skill, changes));
  else if (lastDescribedCall !== executionId) process.stderr.write(formatColumns(approvalSummaryRows(request)));
  lastDescribedCall = executionId;
  const question = {
    call: 'Run this call? [y/N] ',
    dangerous: `This skill is dangerous. To run it, type its name (${skill}): `,
    network: `Let it reach ${access.declaredHosts.join(', ')}? [y/N] `,
    host: `Let ${skill} reach ${host?.name}? y: once, a: always [y/a/N] `,
    install: 'Download its dependencies? [y/N] ',
    files: 'Save these changes? [y/N] ',
  }[kind];
  const answer = await readAnswer(question, signal);
  if (host && ['a', 'always'].includes(answer)) return 'always';
  if (host && ['o', 'once'].includes(answer)) return 'once';
  return kind === 'dangerous' ? foldName(answer) === skill : isYes(answer);
}

let previousPrompt: Promise<unknown> = Promise.resolve();

/** Prompts one at a time: a skill may make parallel calls, and one typed line must not answer two prompts. */
export function askOnTerminal(request: ApprovalRequest): Promise<ApproverAnswer> {
  const answer = previousPrompt.then(() => ask(request));
  previousPrompt = answer.catch(() => {});
  return answer;
}

/** Asks whether `sandbox prepare` may install packages whose names were only guessed. */
export async function confirmGuesses(guessed: RequestedPackage[], signal: AbortSignal): Promise<boolean> {
  process.stderr.write(formatColumns([['Downloads', guessed.map(describeDownload)]]));
  return isYes(await readAnswer('Download these too? [y/N] ', signal));
}
