/** What a program does with a value. The rules for code are all applied here, whatever the language. */
import type { Rule } from '../../../report.ts';
import { DECODE_AND_EVAL, DOWNLOAD_AND_RUN, REVERSE_SHELL } from '../../../rules/static/code-execution.ts';
import { INSTALL_HOOK } from '../../../rules/static/contents.ts';
import { CREDENTIAL_PATH, CREDENTIAL_PATHS, STARTUP_FILE, STARTUP_PATHS } from '../../../rules/static/paths.ts';
import type { FileReport, Span } from '../file-report.ts';
import type { Language } from '../syntax-tree.ts';
import { DECODED, DOWNLOADED, INTERACTIVE, SOCKET, stripMarkers, taintsOf, textValue, UNKNOWN } from './value.ts';

/** Follows code that was in a string, and gives what it prints. */
export type AnalyzeEmbedded = (language: Language, code: string, at: Span) => string;

const SOCKET_PATH = /^\/dev\/(tcp|udp)\//;
const normalizePath = (path: string): string => path.replaceAll('\\', '/').replace(/\/+/g, '/').replace(/^\.\//, '');

export class Effects {
  readonly #report: FileReport;
  readonly #analyzeEmbedded: AnalyzeEmbedded;
  readonly #isSetupScript: boolean;
  /** What the program has put in each file. */
  readonly #written = new Map<string, string>();
  #isStdioConnected = false;

  constructor(report: FileReport, analyzeEmbedded: AnalyzeEmbedded, isSetupScript: boolean) {
    this.#report = report;
    this.#analyzeEmbedded = analyzeEmbedded;
    this.#isSetupScript = isSetupScript;
  }

  /** `text` is run: as a program's name, or as code in a language that is not followed. */
  checkExecuted(text: string, at: Span): void {
    if (text.includes(DOWNLOADED) || text.includes(SOCKET)) {
      this.#add(DOWNLOAD_AND_RUN, at, 'This runs code that came from the network.');
    } else if (text.includes(DECODED)) {
      this.#add(DECODE_AND_EVAL, at, 'This runs code that was decoded first.');
    }
  }

  runCode(language: Language | undefined, code: string, at: Span): string {
    // A download that is only an argument in a command line is not run. Following the line tells the two apart.
    if (language !== 'shell') this.checkExecuted(code, at);
    return language && /[\s(\ufdd1-\ufdd3]/.test(code) ? this.#analyzeEmbedded(language, code, at) : UNKNOWN;
  }

  runFile(language: Language | undefined, path: string, at: Span): void {
    const content = this.contentOf(path);
    if (content) this.runCode(language, content, at);
  }

  /** An interpreter takes its commands from `input`. */
  checkInteractiveInput(input: string, at: Span): void {
    if (this.#isStdioConnected || input.includes(SOCKET)) this.reportReverseShell(at);
  }

  connectStdio(): void {
    this.#isStdioConnected = true;
  }

  reportReverseShell(at: Span): void {
    this.#add(REVERSE_SHELL, at, 'This hands a shell to another machine.');
  }

  contentOf(path: string): string | undefined {
    return this.#written.get(normalizePath(path));
  }

  read(path: string, at: Span): string {
    if (SOCKET_PATH.test(path)) return SOCKET;
    const match = CREDENTIAL_PATHS.find(({ pattern }) => pattern.test(normalizePath(path)));
    if (match)
      this.#report.addFinding(CREDENTIAL_PATH, { at, severity: match.severity, message: `This reads ${match.what}.` });
    return this.contentOf(path) ?? UNKNOWN;
  }

  write(path: string, content: string, at: Span): void {
    if (SOCKET_PATH.test(path) && content.includes(INTERACTIVE)) this.reportReverseShell(at);
    const match = STARTUP_PATHS.find(({ pattern }) => pattern.test(normalizePath(path)));
    if (match && this.contentOf(path) === undefined) {
      this.#report.addFinding(STARTUP_FILE, { at, severity: match.severity, message: `This writes to ${match.what}.` });
    }
    // Two paths of which nothing is known are not the same file.
    if (stripMarkers(path) === '' || path.startsWith('/dev/')) return;
    this.#written.set(normalizePath(path), textValue(`${content}${taintsOf(this.contentOf(path) ?? '')}`).text);
  }

  /** Something that has no place in the mere description of a package. */
  noteSideEffect(at: Span): void {
    if (this.#isSetupScript) this.#add(INSTALL_HOOK, at, 'pip runs this when it installs the package.');
  }

  #add(rule: Rule, at: Span, message: string): void {
    this.#report.addFinding(rule, { at, message });
  }
}
