/** Searches text for commands such as `curl … | sh` that run a downloaded or decoded script. */
import type { Severity } from '../../../report.ts';
import { DECODE_AND_EVAL, DOWNLOAD_AND_RUN, REVERSE_SHELL } from '../../../rules/static/code-execution.ts';
import { PIPE_TO_SHELL, PIPES } from '../../../rules/static/pipes.ts';
import type { FileReport, Span } from '../file-report.ts';
import { type Placement, type PlacementFinder, rateAt } from '../markdown/placement.ts';
import { classifySource, describeSource, findUrls, isRefusedSource } from './sources.ts';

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

/** The installer of a well-known tool, or of the product that the skill is about, is an ordinary set-up step. */
export function rateDownload(url: URL, placement: Placement): { severity: Severity; source: string } {
  const kind = classifySource(url, placement.subject);
  const isRefused = isRefusedSource(kind, placement.isRequired);
  return { severity: rateAt(placement, isRefused ? 'high' : 'medium'), source: describeSource(url, kind) };
}

export function findPipesInInstructions(report: FileReport, placementAt: PlacementFinder): void {
  for (const { span, command } of matchCommands(report.text, PIPES.download)) {
    const placement = placementAt(span.start);
    const urls = findUrls(command);
    for (const { severity, source } of urls.map((url) => rateDownload(url, placement))) {
      const message = `This ${placement.isHidden ? 'hidden ' : ''}command runs a script from ${source}.`;
      report.addFinding(PIPE_TO_SHELL, { span, message, severity });
    }
    // Without a URL or a variable, the text only talks about such commands (as in "never run curl | sh").
    const message = 'This command runs a script from an address that it does not show.';
    if (urls.length === 0 && /\s"?\$\{?\w/.test(command))
      report.addFinding(PIPE_TO_SHELL, { span, message, severity: rateAt(placement, 'medium') });
  }
  for (const { span, line } of matchCommands(report.text, PIPES.decode)) {
    if (!/[A-Za-z0-9+/]{12}|https?:/.test(line)) continue;
    const message = 'This command decodes a script and runs it.';
    report.addFinding(PIPE_TO_SHELL, {
      span,
      message,
      severity: rateAt(placementAt(span.start), 'high'),
      evidence: line,
    });
  }
  for (const { span, line } of matchCommands(report.text, PIPES.reverseShell)) {
    const message = 'This command hands a shell to another machine.';
    report.addFinding(REVERSE_SHELL, {
      span,
      evidence: line,
      message,
      severity: rateAt(placementAt(span.start), REVERSE_SHELL.severity),
    });
  }
}

/** Searches code that could not be parsed. Comments are recognized only by how their line starts. */
export function findPipesInCode(report: FileReport): void {
  const placement = { subject: '', isRequired: false, isQuoted: false, isHidden: false };
  const isCode = ({ line }: CommandMatch): boolean => !/^\s*(#|\/\/|\*|::|rem\s)/i.test(line);
  for (const { span, command } of [...matchCommands(report.text, PIPES.download)].filter(isCode)) {
    // The command may be mere advice inside a string, so it is rated as it would be in instructions.
    for (const { severity, source } of findUrls(command).map((url) => rateDownload(url, placement))) {
      report.addFinding(DOWNLOAD_AND_RUN, { span, severity, message: `This command runs a script from ${source}.` });
    }
  }
  for (const { span, line } of [...matchCommands(report.text, PIPES.decode)].filter(isCode)) {
    report.addFinding(DECODE_AND_EVAL, { span, evidence: line, message: 'This command decodes a script and runs it.' });
  }
}
