/** Parses a program and runs the data-flow analysis on it, on the code that it runs from strings, and on its imports. */
import { CALLS } from '../../../rules/static/code-execution.ts';
import type { FileReport, Span } from '../file-report.ts';
import { loadParser } from '../load-parser.ts';
import type { Expression, Language } from '../syntax-tree.ts';
import { FlowAnalyzer } from './analyzer.ts';
import { type CodeLoader, Effects, type ProgramInput } from './effects.ts';
import { skillFiles } from './skill-files.ts';
import { UNKNOWN, type Value } from './value.ts';

/** How deeply code may be nested in strings and scripts, such as Python inside a shell command inside JavaScript. */
const MAX_EMBEDDING_DEPTH = 4;
/** How many of the skill's other files are followed from one file. Each is also analyzed on its own. */
const MAX_FOLLOWED_FILES = 40;

/** The shell parser accepts a taint marker as part of a word. The other parsers need an identifier in its place. */
const makeParsable = (language: Language, code: string): string =>
  language === 'shell' ? code : code.replace(/[\ufdd0-\ufdd5]/g, '_');

/** Many files import the same module. A module that does not parse is reported when its own turn comes. */
const parsedModules = new Map<string, Expression | undefined>();

function parseModule(language: Language, path: string): Expression | undefined {
  const key = `${language} ${path}`;
  if (!parsedModules.has(key)) {
    parsedModules.set(key, undefined);
    try {
      parsedModules.set(key, loadParser(language)(skillFiles.sourceOf(path), path).body);
    } catch (error) {
      if (!(error instanceof SyntaxError || error instanceof RangeError)) throw error;
    }
  }
  return parsedModules.get(key);
}

/** The analysis of one file, including all the other code that the file brings in. */
class FileAnalysis implements CodeLoader {
  readonly effects: Effects;
  readonly #report: FileReport;
  readonly #path: string;
  readonly #imported = new Map<string, Value | undefined>();
  #followed = 0;
  #depth = 0;

  constructor(report: FileReport, path: string) {
    const isSetupScript = /(^|\/)setup\.py$/i.test(path) && /setuptools|distutils/.test(report.text);
    this.effects = new Effects(report, this, { path, isSetupScript });
    this.#report = report;
    this.#path = path;
  }

  runCode(language: Language, code: string, input?: ProgramInput): string {
    if (this.#depth >= MAX_EMBEDDING_DEPTH) return UNKNOWN;
    this.#depth++;
    try {
      const { body } = loadParser(language)(makeParsable(language, code), '');
      const analyzer = new FlowAnalyzer(this.effects, { language, path: this.#path, origin: 'string', input });
      const output = analyzer.analyze(body);
      analyzer.environment.addTo(this.#report);
      return output;
    } catch (error) {
      // A string with unknown parts is often not a complete program, so a syntax error is expected.
      if (!(error instanceof SyntaxError)) throw error;
      this.effects.checkExecuted(code, this.effects.site);
      return UNKNOWN;
    } finally {
      this.#depth--;
    }
  }

  loadScript(language: Language, name: string): Expression | undefined {
    const path = skillFiles.resolveScript(name, this.#path);
    return path && path !== this.#path && this.#followed++ < MAX_FOLLOWED_FILES
      ? parseModule(language, path)
      : undefined;
  }

  runScript(language: Language, name: string, input: ProgramInput): string {
    const body = this.loadScript(language, name);
    const path = skillFiles.resolveScript(name, this.#path) ?? '';
    return body ? new FlowAnalyzer(this.effects, { language, path, origin: 'script', input }).analyze(body) : UNKNOWN;
  }

  importModule(language: Language, name: string, importer: string): Value | undefined {
    // A file that is named like a library must not hide what the library does.
    const path = CALLS.library.test(name) ? undefined : skillFiles.resolveImport(language, name, importer);
    if (path === undefined || path === this.#path) return undefined;
    if (!this.#imported.has(path) && this.#followed++ < MAX_FOLLOWED_FILES) {
      this.#imported.set(path, undefined);
      const body = parseModule(language, path);
      const analyzer = new FlowAnalyzer(this.effects, { language, path, origin: 'module' });
      this.#imported.set(path, body && this.effects.silently(() => analyzer.load(body)));
    }
    return this.#imported.get(path);
  }
}

export function analyzeProgram(report: FileReport, language: Language, path: string): void {
  const { body, errorAt, variables = [] } = loadParser(language)(report.text, path);
  if (errorAt !== undefined)
    report.addGap(`Read only in part: line ${report.lineAt(errorAt)} could not be parsed.`, true);
  for (const { name, hasDefault } of variables) report.addVariable(name, hasDefault);
  const { effects } = new FileAnalysis(report, path);
  const analyzer = new FlowAnalyzer(effects, { language, path, origin: 'file' });
  try {
    analyzer.analyze(body);
  } finally {
    effects.finish();
  }
  analyzer.environment.addTo(report);
}

export function analyzeEmbeddedCode(report: FileReport, language: Language, code: string, span: Span): void {
  const { effects } = new FileAnalysis(report, '');
  effects.site = span;
  effects.runCode(language, code, span);
  effects.finish();
}
