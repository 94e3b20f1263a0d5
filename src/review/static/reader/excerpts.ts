/** Runs the data-flow analysis on code that is only a part of a file, such as a fenced block or a hook's command. */
import type { Rule, Severity } from '../../report.ts';
import { FileReport, type PendingFinding, type Span } from './file-report.ts';
import { analyzeProgram } from './flow/program.ts';
import { loadParser } from './load-parser.ts';
import type { Language } from './syntax-tree.ts';

export interface Excerpt {
  code: string;
  /** Where the code is in its file. If both have the same number of lines, a finding points at the exact line. */
  span: Span;
  /** Whether the code is certainly meant to be run. If not, its words are not listed as programs and files. */
  isCertain: boolean;
  /** Decides what the file's report gets for a finding in this code. Undefined drops the finding. */
  rate?: (rule: Rule, severity: Severity, evidence: string) => { rule: Rule; severity: Severity } | undefined;
}

const MAX_STATEMENT_LINES = 12;
/** A shell block may show a dialogue, settings or other code too. */
const NOT_A_COMMAND = /^\s*(> |[@[]\w|[\w.-]+ = |pass$)/;

/** One line of the joined code. */
interface Line {
  start: number;
  span: Span;
  excerpt: Excerpt;
  isText: boolean;
}

/** Stands in for the file's report while excerpts are analyzed, and passes on what is found, with its real location. */
class ExcerptReport extends FileReport {
  readonly #parent: FileReport;
  readonly #lines: Line[] = [];

  constructor(parent: FileReport, language: Language, excerpts: Excerpt[]) {
    super(excerpts.map(({ code }) => `${code}\n`).join(''));
    this.#parent = parent;
    const isText = (line: string) => language === 'shell' && NOT_A_COMMAND.test(line);
    let start = 0;
    for (const excerpt of excerpts) {
      const lines = excerpt.code.split('\n');
      const spans = splitSpan(parent.text, excerpt.span);
      for (const [index, line] of lines.entries()) {
        this.#lines.push({
          start,
          span: (spans.length === lines.length && spans[index]) || excerpt.span,
          excerpt,
          isText: isText(line),
        });
        start += line.length + 1;
      }
    }
  }

  override addFinding(rule: Rule, finding: PendingFinding): void {
    const line = this.#lineOf(finding.span);
    const evidence = finding.evidence ?? this.text.slice(finding.span?.start, finding.span?.end);
    const found = { rule, severity: finding.severity ?? rule.severity };
    const rated = line?.excerpt.rate ? line.excerpt.rate(rule, found.severity, evidence) : found;
    if (rated)
      this.#parent.addFinding(rated.rule, { ...finding, severity: rated.severity, evidence, span: line?.span });
  }

  override addCapability(...[kind, name, span, ...rest]: Parameters<FileReport['addCapability']>): void {
    const line = this.#lineOf(span);
    if (line?.excerpt.isCertain && !line.isText) this.#parent.addCapability(kind, name, line.span, ...rest);
  }

  #lineOf(span: Span | undefined): Line | undefined {
    return this.#lines.findLast(({ start }) => start <= (span?.start ?? 0));
  }
}

function splitSpan(text: string, span: Span): Span[] {
  let start = span.start;
  return text
    .slice(span.start, span.end)
    .split('\n')
    .map(({ length }) => {
      start += length + 1;
      return { start: start - length - 1, end: start - 1 };
    });
}

/** An unclosed quote or here-document would swallow the code after it, so a line is added that must fail to parse. */
function isComplete(language: Language, code: string): boolean {
  const errorAt = (source: string) => loadParser(language)(source, 'a.tsx').errorAt;
  try {
    return (
      errorAt(code) === undefined &&
      !(language === 'shell' && code.includes('<<') && errorAt(`${code}\n)`) === undefined)
    );
  } catch (error) {
    if (error instanceof SyntaxError) return false;
    throw error;
  }
}

/** Splits code that does not parse, as when output or `...` is mixed in, into the statements that do. */
function* splitIntoStatements(text: string, language: Language, excerpt: Excerpt): Generator<Excerpt> {
  const lines = excerpt.code.split('\n');
  const spans = splitSpan(text, excerpt.span);
  for (let first = 0; first < lines.length; first++) {
    for (let last = first; last < Math.min(lines.length, first + MAX_STATEMENT_LINES); last++) {
      const code = lines.slice(first, last + 1).join('\n');
      if (/\\$/.test(code) || !isComplete(language, code)) continue;
      const [from, to] = spans.length === lines.length ? [spans[first], spans[last]] : [];
      yield { ...excerpt, code, span: from && to ? { start: from.start, end: to.end } : excerpt.span };
      first = last;
      break;
    }
  }
}

/** Analyzes the excerpts as one program, so that a value is followed from one of them to the next. */
export function analyzeExcerpts(report: FileReport, language: Language, excerpts: Excerpt[]): void {
  const parsable = excerpts.flatMap((excerpt) => {
    // Python's parser skips what it cannot read.
    if (language === 'python' || isComplete(language, excerpt.code)) return [excerpt];
    // So does the shell's, but an error can swallow all that follows it, so this code is also analyzed alone.
    if (language === 'shell')
      analyzeProgram(new ExcerptReport(report, language, [{ ...excerpt, isCertain: false }]), language, '');
    return [...splitIntoStatements(report.text, language, excerpt)];
  });
  if (parsable.length === 0) return;
  try {
    analyzeProgram(new ExcerptReport(report, language, parsable), language, 'a.tsx');
  } catch (error) {
    if (!(error instanceof SyntaxError)) throw error;
    // Parts that are valid alone can still be invalid together.
    if (parsable.length > 1) for (const excerpt of parsable) analyzeExcerpts(report, language, [excerpt]);
  }
}
