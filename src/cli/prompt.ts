/** Asks the person at the terminal. Only the sandbox's own words start a line: a skill's description is never shown. */
import { createInterface } from 'node:readline/promises';
import type { ApprovalRequest } from '../runtime/access.ts';
import { columns } from './terminal.ts';

const LONGEST_SHOWN = 2000;

function shorten(value: unknown): string {
  const text = JSON.stringify(value);
  return text.length > LONGEST_SHOWN
    ? `${text.slice(0, LONGEST_SHOWN)}… (${text.length - LONGEST_SHOWN} more characters are not shown)`
    : text;
}

function describe({
  skill,
  script,
  command,
  digest,
  input,
  args,
  stdin,
  files,
  downloads,
  access,
}: ApprovalRequest): string {
  return columns([
    ['Skill', `${skill} (${script ?? 'a command'}), tier ${access.tier}`],
    ['Command', command ?? undefined],
    ['Digest', digest],
    ['Input', input === undefined ? undefined : shorten(input)],
    ['Arguments', args.length > 0 ? shorten(args) : undefined],
    ['Stdin', stdin ? `${stdin.bytes} bytes` : undefined],
    ['Files', files.length > 0 ? shorten(files.map(({ path }) => path)) : undefined],
    ['Downloads', downloads],
    ['Network', access.network.length > 0 ? access.network : 'none'],
    [
      'Secrets',
      access.secrets.map(({ name, hosts, exposed }) =>
        exposed ? `${name}, which the skill can read` : `${name}, sent to ${hosts.join(', ')}`,
      ),
    ],
  ]);
}

let described: string | undefined;

export async function askOnTerminal(request: ApprovalRequest): Promise<boolean> {
  const { kind, skill, access, executionId, signal } = request;
  if (described !== executionId) process.stderr.write(describe(request));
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
