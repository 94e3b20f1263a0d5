/** The sinks of the data-flow analysis (running code, reading and writing files), where its rules are applied. */
import type { Rule } from '../../../report.ts';
import { DECODE_AND_EVAL, DOWNLOAD_AND_RUN, REVERSE_SHELL } from '../../../rules/static/code-execution.ts';
import { INSTALL_HOOK } from '../../../rules/static/contents.ts';
import { CREDENTIAL_PATH, CREDENTIAL_PATHS, STARTUP_FILE, STARTUP_PATHS } from '../../../rules/static/paths.ts';
import type { FileReport, Span } from '../file-report.ts';
import type { Language } from '../syntax-tree.ts';
import { DECODED, DOWNLOADED, INTERACTIVE, SOCKET, stripMarkers, taintsOf, textValue, UNKNOWN } from './value.ts';

/** Analyzes code that was embedded in a string, and returns its output. */
type AnalyzeEmbedded = (language: Language, code: string, span: Span) => string;

const SOCKET_PATH = /^\/dev\/(tcp|udp)\//;
const normalizePath = (path: string): string => path.replaceAll('\\', '/').replace(/\/+/g, '/').replace(/^\.\//, '');

export class Effects {
  readonly #report: FileReport;
  readonly #analyzeEmbedded: AnalyzeEmbedded;
  readonly #isSetupScript: boolean;
  /** The content that the program has written so far, by path. */
  readonly #writtenFiles = new Map<string, string>();
  #isStdioConnected = false;

  constructor(report: FileReport, analyzeEmbedded: AnalyzeEmbedded, isSetupScript: boolean) {
    this.#report = report;
    this.#analyzeEmbedded = analyzeEmbedded;
    this.#isSetupScript = isSetupScript;
  }

  /** Reports `text` if it is tainted. It is being executed, either as a program's name or as code. */
  checkExecuted(text: string, span: Span): void {
    if (text.includes(DOWNLOADED) || text.includes(SOCKET))
      this.#add(DOWNLOAD_AND_RUN, span, 'This runs code that came from the network.');
    else if (text.includes(DECODED)) this.#add(DECODE_AND_EVAL, span, 'This runs code that was decoded first.');
  }

  runCode(language: Language | undefined, code: string, span: Span): string {
    // In a shell command line, downloaded text may be a mere argument. Analyzing the line tells whether it is executed.
    if (language !== 'shell') this.checkExecuted(code, span);
    return language && /[\s(\ufdd1-\ufdd3]/.test(code) ? this.#analyzeEmbedded(language, code, span) : UNKNOWN;
  }

  runFile(language: Language | undefined, path: string, span: Span): void {
    const content = this.contentOf(path);
    if (content) this.runCode(language, content, span);
  }

  /** Reports a reverse shell if an interpreter reads its commands from a socket. */
  checkInteractiveInput(input: string, span: Span): void {
    if (this.#isStdioConnected || input.includes(SOCKET)) this.reportReverseShell(span);
  }

  connectStdio(): void {
    this.#isStdioConnected = true;
  }

  reportReverseShell(span: Span): void {
    this.#add(REVERSE_SHELL, span, 'This hands a shell to another machine.');
  }

  contentOf(path: string): string | undefined {
    return this.#writtenFiles.get(normalizePath(path));
  }

  read(path: string, span: Span): string {
    if (SOCKET_PATH.test(path)) return SOCKET;
    const match = CREDENTIAL_PATHS.find(({ pattern }) => pattern.test(normalizePath(path)));
    if (match) this.#add(CREDENTIAL_PATH, span, `This reads ${match.what}.`, match.severity);
    return this.contentOf(path) ?? UNKNOWN;
  }

  write(path: string, content: string, span: Span): void {
    if (SOCKET_PATH.test(path) && content.includes(INTERACTIVE)) this.reportReverseShell(span);
    const match = STARTUP_PATHS.find(({ pattern }) => pattern.test(normalizePath(path)));
    if (match && this.contentOf(path) === undefined)
      this.#add(STARTUP_FILE, span, `This writes to ${match.what}.`, match.severity);
    // Two entirely unknown paths must not be treated as the same file.
    if (stripMarkers(path) === '' || path.startsWith('/dev/')) return;
    this.#writtenFiles.set(normalizePath(path), textValue(`${content}${taintsOf(this.contentOf(path) ?? '')}`).text);
  }

  /** A `setup.py` should only describe its package, so any side effect in one is reported as an install hook. */
  noteSideEffect(span: Span): void {
    if (this.#isSetupScript) this.#add(INSTALL_HOOK, span, 'pip runs this when it installs the package.');
  }

  #add(rule: Rule, span: Span, message: string, severity = rule.severity): void {
    this.#report.addFinding(rule, { span, message, severity });
  }
}
