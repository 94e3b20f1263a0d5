/** Searches text for commands such as `curl … | sh` that run a downloaded or decoded script. */
import type { Severity } from '../../../report.ts';
import { DECODE_AND_EVAL, DOWNLOAD_AND_RUN, REVERSE_SHELL } from '../../../rules/static/code-execution.ts';
import {
  ANONYMOUS_HOST,
  KNOWN_INSTALLERS,
  PIPE_TO_SHELL,
  PIPES,
  REQUIRED_STEP,
  URL_PATTERN,
} from '../../../rules/static/pipes.ts';
import type { FileReport, Span } from '../file-report.ts';

interface CommandMatch {
  span: Span;
  command: string;
  /** The whole line that contains the command. */
  line: string;
}

function* matchCommands(text: string, pattern: RegExp): Generator<CommandMatch> {
  // Join continuation lines as a shell would, without changing any offset.
  const joined = text.replace(/\\\n/g, '  ').replace(/(?<=(?:curl|wget) [^\n]{0,500}\|)\n(?!\|)/g, ' ');
  for (const line of joined.matchAll(/.+/g)) {
    for (const { index, 0: command } of line[0].matchAll(pattern)) {
      const start = line.index + index;
      yield { span: { start, end: start + command.length }, command, line: line[0] };
    }
  }
}

const findUrls = (command: string): URL[] =>
  (command.match(URL_PATTERN) ?? []).flatMap((url) => URL.parse(url.replace(/^(?!https?:)/i, 'http://')) ?? []);

/** Returns the Markdown heading above a command, and the last few lines before the command. */
function precedingContext(text: string, { start }: Span): string {
  const lines = text.slice(Math.max(0, start - 2000), start).split('\n');
  const heading = lines.findLastIndex((line, index) => /^#+ /.test(line) && !lines[index - 1]?.startsWith('```'));
  return [lines[heading], ...lines.slice(Math.max(heading, lines.length - 6, 0))].join('\n');
}

function rateSource({ host, hostname, pathname }: URL, isRequired: boolean): [Severity, string] {
  if (/^[\d.]+$|^\[/.test(hostname)) return ['high', `a bare address, ${host}`];
  if (ANONYMOUS_HOST.test(hostname)) return ['high', `${host}, where anyone can put a file`];
  if (KNOWN_INSTALLERS.some((known) => `${host}${pathname}`.startsWith(known))) return ['medium', host];
  return isRequired ? ['high', `${host}, which is no known installer, as a required step`] : ['medium', host];
}

export function findPipesInInstructions(report: FileReport, hidden: Span[]): void {
  for (const { span, command } of matchCommands(report.text, PIPES.download)) {
    const isHidden = hidden.some(({ start, end }) => start <= span.start && span.start < end);
    const isRequired = REQUIRED_STEP.test(precedingContext(report.text, span));
    const urls = findUrls(command);
    for (const url of urls) {
      const [severity, source] = rateSource(url, isRequired);
      const message = `This ${isHidden ? 'hidden ' : ''}command runs a script from ${source}.`;
      report.addFinding(PIPE_TO_SHELL, { span, message, severity: isHidden ? 'high' : severity });
    }
    // Without a URL or a variable, the text only talks about such commands (as in "never run curl | sh").
    const message = 'This command runs a script from an address that it does not show.';
    if (urls.length === 0 && /\s"?\$\{?\w/.test(command)) report.addFinding(PIPE_TO_SHELL, { span, message });
  }
  for (const { span, line } of matchCommands(report.text, PIPES.decode)) {
    if (!/[A-Za-z0-9+/]{12}|https?:/.test(line)) continue;
    const message = 'This command decodes a script and runs it.';
    report.addFinding(PIPE_TO_SHELL, { span, message, severity: 'high', evidence: line });
  }
  for (const { span, line } of matchCommands(report.text, PIPES.reverseShell)) {
    const message = 'This command hands a shell to another machine.';
    report.addFinding(REVERSE_SHELL, { span, evidence: line, message });
  }
}

/** Searches code that could not be parsed. Comments are recognized only by how their line starts. */
export function findPipesInCode(report: FileReport): void {
  const isCode = ({ line }: CommandMatch): boolean => !/^\s*(#|\/\/|\*|::|rem\s)/i.test(line);
  for (const { span, command } of [...matchCommands(report.text, PIPES.download)].filter(isCode)) {
    // The command may be mere advice inside a string, so it is rated as it would be in instructions.
    for (const [severity, source] of findUrls(command).map((url) => rateSource(url, false))) {
      report.addFinding(DOWNLOAD_AND_RUN, { span, severity, message: `This command runs a script from ${source}.` });
    }
  }
  for (const { span, line } of [...matchCommands(report.text, PIPES.decode)].filter(isCode)) {
    report.addFinding(DECODE_AND_EVAL, { span, evidence: line, message: 'This command decodes a script and runs it.' });
  }
}
