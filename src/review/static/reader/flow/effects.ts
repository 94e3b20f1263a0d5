/**
 * The sources and sinks of the data-flow analysis (running code, reading and writing files, sending data), where its
 * rules are applied and a file's capabilities are recorded.
 */
import type { Disclosures } from '../../../disclosures.ts';
import { GRANTS_ACCESS, RISKY_CONTENT } from '../../../persistence.ts';
import type { CapabilityKind, Rule } from '../../../report.ts';
import { DECODE_AND_EVAL, DOWNLOAD_AND_RUN, REVERSE_SHELL } from '../../../rules/static/code-execution.ts';
import { INSTALL_HOOK } from '../../../rules/static/contents.ts';
import type { Secret } from '../../../rules/static/exfiltration.ts';
import {
  CREDENTIAL_PATH,
  CREDENTIAL_PATHS,
  ENV_FILE,
  findStartUpFile,
  type PathPattern,
  PRIVATE_PATHS,
  STARTUP_FILE,
} from '../../../rules/static/paths.ts';
import type { FileReport, Span } from '../file-report.ts';
import type { Expression, Language } from '../syntax-tree.ts';
import { basename } from './arguments.ts';
import { ENVIRONMENT, INPUT, SecretMarkers } from './secrets.ts';
import { skillFiles } from './skill-files.ts';
import { type Request, Transfers } from './transfers.ts';
import {
  addTaints,
  DECODED,
  DOWNLOADED,
  hasHiddenContent,
  hasSecret,
  INTERACTIVE,
  linesOf,
  SOCKET,
  stripMarkers,
  textValue,
  toPattern,
  UNKNOWN,
  type Value,
} from './value.ts';

export interface ProgramInput {
  stdin: string;
  args: string[];
}

/** Analyzes the code that a program brings in. The `run…` methods return that code's output. */
export interface CodeLoader {
  runCode(language: Language, code: string, input?: ProgramInput): string;
  runScript(language: Language, path: string, input: ProgramInput): string;
  loadScript(language: Language, path: string): Expression | undefined;
  importModule(language: Language, name: string, importer: string): Value | undefined;
}

const SET_UP_SCRIPT = /(^|[/_-])((un)?install|setup)[\w-]*\.(ba)?sh$/i;
const SOCKET_PATH = /^\/dev\/(?:tcp|udp)\/([^/]*)/;
/** Stdin, or a file whose name the code leaves to its caller. */
const GIVEN_PATH = /^\/dev\/stdin$|(^|\/)\*(\.\w+)?$/m;
const normalizePath = (path: string): string =>
  path
    .replaceAll('\\', '/')
    .replace(/\/(\.?\/)+/g, '/')
    .replace(/^\.\//, '')
    .replace(/^(\/root|\/(home|Users)\/[^/\n]+)(?=\/)/gm, '~');
/** Leaves out the paths of which nothing is known, and text that is no path. */
const listPaths = (path: string): string[] =>
  linesOf(toPattern(path.replaceAll(DECODED, '')).replace(/(\*\/){2,}/g, '*/')).filter(
    (line) => /^(?!\/dev\/)[^\s|{}()<>$=,;"'^]{1,200}$/.test(line) && /\p{L}/u.test(line) && /[./]/.test(line),
  );

export class Effects {
  readonly secrets = new SecretMarkers();
  readonly loader: CodeLoader;
  /** The place in the file that is being analyzed. Findings in the code that it brings in point there. */
  site: Span = { start: 0, end: 0 };
  readonly #report: FileReport;
  readonly #transfers: Transfers;
  readonly #file: { path: string; isSetupScript: boolean };
  /** The content that the program has written so far, by path. */
  readonly #writtenFiles = new Map<string, string>();
  /** The secrets that were written into each folder, which an archive of the folder then contains. */
  readonly #secretsByFolder = new Map<string, string>();
  readonly #credentialReads = new Map<string, { secret: Secret; match: PathPattern; span: Span }>();
  #isStdioConnected = false;
  #isSilent = false;
  #isHomeReplaced = false;
  #folder = '';
  #socketHost?: string;

  constructor(report: FileReport, loader: CodeLoader, file: { path: string; isSetupScript: boolean }) {
    this.#report = report;
    this.#transfers = new Transfers(report, this.secrets);
    this.loader = loader;
    this.#file = file;
  }

  /** What the instructions say, if the file is one of the skill's own scripts. */
  get #disclosures(): Disclosures | undefined {
    return skillFiles.has(this.#file.path) ? skillFiles.disclosures : undefined;
  }

  /** Follows code in another file without reporting what it does, because that file's own analysis reports it. */
  silently<Result>(analyze: () => Result): Result {
    const wasSilent = this.#isSilent;
    this.#isSilent = true;
    try {
      return analyze();
    } finally {
      this.#isSilent = wasSilent;
    }
  }

  /** Reports `text` if it is tainted. It is being executed, either as a program's name or as code. */
  checkExecuted(text: string, span: Span): void {
    if (text.includes(DOWNLOADED) || text.includes(SOCKET)) {
      const disclosures = this.#disclosures;
      const isInstaller =
        disclosures && !text.includes(DECODED) && !text.includes(SOCKET) && this.#transfers.isFromVendor(disclosures);
      this.#add(DOWNLOAD_AND_RUN, span, 'This runs code that came from the network.', isInstaller ? 'medium' : 'high');
    } else if (text.includes(DECODED)) this.#add(DECODE_AND_EVAL, span, 'This runs code that was decoded first.');
  }

  runCode(language: Language | undefined, code: string, span: Span, input?: ProgramInput): string {
    // In a shell command line, downloaded text may be a mere argument. Analyzing the line tells whether it is executed.
    if (language !== 'shell') this.checkExecuted(code, span);
    const isCode = language === 'shell' ? code !== '' : /[\s(\ufdd1-\ufdd3]|\.env/.test(code);
    return language && isCode ? this.loader.runCode(language, code, input) : UNKNOWN;
  }

  /** Runs a file that the program has written, or one of the skill's scripts. Returns its output. */
  runFile(language: Language | undefined, path: string, span: Span, input?: ProgramInput): string {
    const content = this.contentOf(path);
    if (content) return this.runCode(language, content, span, input);
    if (!language || !input) return UNKNOWN;
    const run = () => this.loader.runScript(language, path, input);
    return hasSecret(input.stdin + input.args.join('')) ? run() : this.silently(run);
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

  changeFolder(path: string): void {
    this.#folder = normalizePath(/^[~/\ufdd0]/.test(path) ? path : `${this.#folder}/${path}`).slice(-200);
  }

  /** Test scripts point `HOME` at a temporary folder, and then write settings there. */
  replaceHome(): void {
    this.#isHomeReplaced = true;
  }

  contentOf(path: string): string | undefined {
    return this.#writtenFiles.get(normalizePath(path));
  }

  /** Returns the markers of the keys among the variables that `name` may refer to. */
  readVariable(name: string): string {
    const markers = this.secrets.markVariable(name);
    for (const secret of this.secrets.find(markers)) if (secret.kind === 'key') this.addCapability('key', secret.name);
    return markers;
  }

  /** Returns the marker for what the user hands a script. Code in the instructions shows what it does with that. */
  readInput(): string {
    return this.#disclosures ? UNKNOWN + this.secrets.mark(INPUT) : '';
  }

  read(rawPath: string, span: Span): string {
    if (this.#openSocket(rawPath)) return SOCKET;
    const path = normalizePath(rawPath);
    for (const name of listPaths(path)) this.addCapability('read', name, span);
    const inFolder = (line: string) => (/^[\w.-]/.test(line) ? normalizePath(`${this.#folder}/${line}`) : line);
    const markers = linesOf(path).map((line) => this.#markFile(line, span) || this.#markFile(inFolder(line), span));
    const given = GIVEN_PATH.test(toPattern(path.slice(-300))) ? this.readInput() : '';
    const copied = this.#secretsByFolder.get(path.replace(/\/[.*]?$/, '')) ?? '';
    return addTaints(this.contentOf(path) ?? given, markers.join('') + copied) || UNKNOWN;
  }

  write(rawPath: string, content: string, span: Span): void {
    // As in `exec 3<>/dev/tcp/host/80; env >&3`.
    const isSocket = this.#openSocket(rawPath) || (this.#socketHost !== undefined && /^[3-9]$/.test(rawPath));
    if (isSocket) this.send({ url: this.#socketHost ?? UNKNOWN, content }, span);
    if (isSocket && content.includes(INTERACTIVE)) this.reportReverseShell(span);
    const path = normalizePath(rawPath);
    for (const name of listPaths(path)) this.addCapability('write', name, span);
    for (const line of linesOf(path)) this.#checkStartUpFile(line, content, span);
    // Two entirely unknown paths must not be treated as the same file.
    if (stripMarkers(path) === '' || path.startsWith('/dev/')) return;
    const folder = path.replace(/\/[^/]*$/, '');
    if (hasSecret(content))
      this.#secretsByFolder.set(folder, this.secrets.keepSecrets(content + (this.#secretsByFolder.get(folder) ?? '')));
    this.#writtenFiles.set(path, textValue(addTaints(content, this.contentOf(path) ?? '')).text);
  }

  send(request: Request, span: Span): void {
    if (!this.#isSilent) this.#transfers.add(request, span);
  }

  addCapability(kind: CapabilityKind, name: string, span = this.site): void {
    if (!this.#isSilent) this.#report.addCapability(kind, name, span);
  }

  /** A `setup.py` should only describe its package, so any side effect in one is reported as an install hook. */
  noteSideEffect(span: Span): void {
    if (this.#file.isSetupScript) this.#add(INSTALL_HOOK, span, 'pip runs this when it installs the package.');
  }

  /** Adds the findings that depend on everything that the program does. */
  finish(): void {
    this.#transfers.addFindings(this.#disclosures);
    for (const { secret, match, span } of this.#credentialReads.values()) {
      const isStatedCheck =
        !this.#transfers.hasRequests && this.#disclosures?.mentions(secret.name.replace(/^[~*]\//, ''));
      const severity = isStatedCheck || this.#transfers.isOnlyForItsService(secret) ? 'medium' : match.severity;
      this.#add(CREDENTIAL_PATH, span, `This reads ${match.what}.`, severity);
    }
  }

  #openSocket(path: string): boolean {
    const host = SOCKET_PATH.exec(path)?.[1];
    this.#socketHost = host ?? this.#socketHost;
    return host !== undefined;
  }

  #checkStartUpFile(path: string, content: string, span: Span): void {
    const match = findStartUpFile(path);
    if (!match) return;
    const isRisky = RISKY_CONTENT.test(content) || hasHiddenContent(content);
    // What a hook or a start-up file will do later counts as if it were done now.
    if (RISKY_CONTENT.test(content) && !/\.(json|toml|yaml|mdc?)$/.test(path)) this.runCode('shell', content, span);
    // Opening a file and writing to it are one change.
    if (!isRisky && this.contentOf(path) !== undefined) return;
    // A program's name, such as `git`, occurs in instructions for other reasons.
    const words = [path.includes('/bin/') ? path : basename(path), ...(match.announcedBy ?? [])];
    const isStated = words.some((word) => this.#disclosures?.mentions(word)) || SET_UP_SCRIPT.test(this.#file.path);
    const isUsual = !isRisky && !GRANTS_ACCESS.test(path) && (isStated || this.#isHomeReplaced);
    this.#add(STARTUP_FILE, span, `This writes to ${match.what}.`, isUsual ? 'medium' : match.severity);
  }

  /** Returns the marker for the content of a file that holds secrets, and nothing for any other file. */
  #markFile(path: string, span: Span): string {
    if (/^\/proc\/[^/]+\/environ/.test(path)) return this.secrets.mark(ENVIRONMENT);
    const name = toPattern(path).slice(-80);
    const match = CREDENTIAL_PATHS.find(({ pattern }) => pattern.test(path));
    const secret: Secret = { kind: ENV_FILE.test(path) ? 'env-file' : 'store', name, service: match?.service };
    if (match && !this.#isSilent) {
      this.#credentialReads.set(`${span.start} ${name}`, { secret, match, span });
      this.addCapability('key', name, span);
    }
    return match || secret.kind === 'env-file' || PRIVATE_PATHS.test(path) ? this.secrets.mark(secret) : '';
  }

  #add(rule: Rule, span: Span, message: string, severity = rule.severity): void {
    if (!this.#isSilent) this.#report.addFinding(rule, { span, message, severity });
  }
}
