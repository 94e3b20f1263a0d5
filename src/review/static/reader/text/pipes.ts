import type { Severity } from '../../../report.ts';
import {
  ADDRESS,
  ANONYMOUS_HOST,
  KNOWN_INSTALLERS,
  PIPE_TO_SHELL,
  PIPES,
  REQUIRED_STEP,
} from '../../../rules/static/pipes.ts';
import { DECODE_AND_EVAL, DOWNLOAD_AND_RUN, REVERSE_SHELL } from '../../../rules/static/running.ts';
import type { Notes, Span } from '../notes.ts';

interface Pipe {
  at: Span;
  command: string;
  /** Its whole line. */
  line: string;
}

function* pipesIn(text: string, pattern: RegExp): Generator<Pipe> {
  // Lines that a shell would join are joined, with offsets kept.
  const joined = text.replace(/\\\n/g, '  ').replace(/(?<=(?:curl|wget) [^\n]{0,500}\|)\n(?!\|)/g, ' ');
  for (const line of joined.matchAll(/.+/g)) {
    for (const { index, 0: command } of line[0].matchAll(pattern)) {
      const start = line.index + index;
      yield { at: { start, end: start + command.length }, command, line: line[0] };
    }
  }
}

const addressesIn = (command: string): URL[] =>
  (command.match(ADDRESS) ?? []).flatMap((address) => URL.parse(address.replace(/^(?!https?:)/i, 'http://')) ?? []);

/** The heading that a command is under, and the last few lines that lead up to it. */
function leadUpTo(text: string, { start }: Span): string {
  const lines = text.slice(Math.max(0, start - 2000), start).split('\n');
  const heading = lines.findLastIndex((line, index) => /^#+ /.test(line) && !lines[index - 1]?.startsWith('```'));
  return [lines[heading], ...lines.slice(Math.max(heading, lines.length - 6, 0))].join('\n');
}

function judge({ host, hostname, pathname }: URL, isRequired: boolean): [Severity, string] {
  if (/^[\d.]+$|^\[/.test(hostname)) return ['high', `a bare address, ${host}`];
  if (ANONYMOUS_HOST.test(hostname)) return ['high', `${host}, where anyone can put a file`];
  if (KNOWN_INSTALLERS.some((known) => `${host}${pathname}`.startsWith(known))) return ['medium', host];
  return isRequired ? ['high', `${host}, which is no known installer, as a required step`] : ['medium', host];
}

export function findPipesInInstructions(notes: Notes, hidden: Span[]): void {
  for (const { at, command } of pipesIn(notes.text, PIPES.download)) {
    const isHidden = hidden.some(({ start, end }) => start <= at.start && at.start < end);
    const isRequired = REQUIRED_STEP.test(leadUpTo(notes.text, at));
    const addresses = addressesIn(command);
    for (const address of addresses) {
      const [severity, source] = judge(address, isRequired);
      const message = `This ${isHidden ? 'hidden ' : ''}command runs a script from ${source}.`;
      notes.add(PIPE_TO_SHELL, { at, message, severity: isHidden ? 'high' : severity });
    }
    // With neither an address nor a variable it is talk about such commands, and not one of them.
    if (addresses.length === 0 && /\s"?\$\{?\w/.test(command)) {
      notes.add(PIPE_TO_SHELL, { at, message: 'This command runs a script from an address that it does not show.' });
    }
  }
  for (const { at, line } of pipesIn(notes.text, PIPES.decode)) {
    if (!/[A-Za-z0-9+/]{12}|https?:/.test(line)) continue;
    const message = 'This command decodes a script and runs it.';
    notes.add(PIPE_TO_SHELL, { at, message, severity: 'high', evidence: line });
  }
  for (const { at, line } of pipesIn(notes.text, PIPES.reverseShell)) {
    notes.add(REVERSE_SHELL, { at, evidence: line, message: 'This command hands a shell to another machine.' });
  }
}

/** For code with no syntax tree, where a comment can only be told by how its line starts. */
export function findPipesInCode(notes: Notes): void {
  const isCode = ({ line }: Pipe): boolean => !/^\s*(#|\/\/|\*|::|rem\s)/i.test(line);
  for (const { at, command } of [...pipesIn(notes.text, PIPES.download)].filter(isCode)) {
    // It may as well be advice in a string, so it is judged as it would be in instructions.
    for (const [severity, source] of addressesIn(command).map((address) => judge(address, false))) {
      notes.add(DOWNLOAD_AND_RUN, { at, severity, message: `This command runs a script from ${source}.` });
    }
  }
  for (const { at, line } of [...pipesIn(notes.text, PIPES.decode)].filter(isCode)) {
    notes.add(DECODE_AND_EVAL, { at, evidence: line, message: 'This command decodes a script and runs it.' });
  }
}
