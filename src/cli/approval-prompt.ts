/** Prompts the user at the terminal to approve or deny a call. */
import { createInterface } from 'node:readline/promises';
import type { ApprovalRequest, RequestedChanges } from '../approvals/request.ts';
import { approvalSummaryRows } from '../operations/approval-summary.ts';
import { describeDownload, type RequestedPackage } from '../packages/downloads.ts';
import { formatPathList } from '../paths.ts';
import { formatColumns, indent, toSingleLine } from './terminal.ts';

let lastDescribedCall: string | undefined;

function describeChanges(skill: string, { folder, files, protectedPaths, diff, remembered }: RequestedChanges): string {
  const lines = [
    `${skill} has changed ${files.length} files for ${folder}.`,
    `These are protected, because other programs run them or take instructions from them: ${formatPathList(protectedPaths)}`,
  ];
  if (remembered.length > 0) lines.push(`Approving lets this version write ${formatPathList(remembered)} from now on.`);
  // The summary comes last, so that a long diff cannot scroll it away.
  return `${indent(diff, '| ')}\n${lines.map(toSingleLine).join('\n')}\n`;
}

async function readAnswer(question: string, signal: AbortSignal): Promise<string> {
  // `terminal: false` leaves the terminal in line mode, where Ctrl-C sends the SIGINT that cancels the call.
  using lines = createInterface({ input: process.stdin, output: process.stderr, terminal: false });
  const ended = new Promise<string>((resolve) => lines.once('close', () => resolve('')));
  return (await Promise.race([lines.question(question, { signal }), ended])).trim().toLowerCase();
}

const isYes = (answer: string) => answer === 'y' || answer === 'yes';

async function ask(request: ApprovalRequest): Promise<boolean> {
  const { kind, skill, access, changes, executionId, signal } = request;
  signal.throwIfAborted();
  if (changes) process.stderr.write(describeChanges(skill, changes));
  else if (lastDescribedCall !== executionId) process.stderr.write(formatColumns(approvalSummaryRows(request)));
  lastDescribedCall = executionId;
  const question = {
    call: 'Run this call? [y/N] ',
    dangerous: `This skill is dangerous. To run it, type its name (${skill}): `,
    network: `Let it reach ${access.declaredHosts.join(', ')}? [y/N] `,
    install: 'Download its dependencies? [y/N] ',
    files: 'Save these changes? [y/N] ',
  }[kind];
  const answer = await readAnswer(question, signal);
  return kind === 'dangerous' ? answer === skill : isYes(answer);
}

let previousPrompt: Promise<unknown> = Promise.resolve();

/** Prompts one at a time: a skill may make parallel calls, and one typed line must not answer two prompts. */
export function askOnTerminal(request: ApprovalRequest): Promise<boolean> {
  const answer = previousPrompt.then(() => ask(request));
  previousPrompt = answer.catch(() => {});
  return answer;
}

/** Asks whether `sandbox prepare` may install packages whose names were only guessed. */
export async function confirmGuesses(guessed: RequestedPackage[], signal: AbortSignal): Promise<boolean> {
  process.stderr.write(formatColumns([['Downloads', guessed.map(describeDownload)]]));
  return isYes(await readAnswer('Download these too? [y/N] ', signal));
}
