/** Parses a program and runs the data-flow analysis on it, and on any code that it runs from a string. */
import type { Bundle } from '../../../../backends/isolate/protocol.ts';
import type { FileReport, Span } from '../file-report.ts';
import type { Language, Parser } from '../syntax-tree.ts';
import { FlowAnalyzer } from './analyzer.ts';
import { Effects } from './effects.ts';
import { UNKNOWN } from './value.ts';

declare const bundle: Bundle;

/** How deeply code may be nested in strings, such as Python inside a shell command inside JavaScript. */
const MAX_EMBEDDING_DEPTH = 4;

/** Each parser is a separate bundle, loaded on demand, because loading takes longer than analyzing a small skill. */
const loadParser = (language: Language): Parser => (bundle.load(`${language}.js`) as { parse: Parser }).parse;

/** The shell parser accepts a taint marker as part of a word. The other parsers need an identifier in its place. */
const makeParsable = (language: Language, code: string): string =>
  language === 'shell' ? code : code.replace(/[\ufdd0-\ufdd4]/g, '_');

function createEffects(report: FileReport, path: string): Effects {
  let depth = 0;
  const analyzeString = (language: Language, code: string, span: Span): string => {
    if (depth >= MAX_EMBEDDING_DEPTH) return UNKNOWN;
    depth++;
    try {
      const { body } = loadParser(language)(makeParsable(language, code), '');
      const analyzer = new FlowAnalyzer(effects, language, span);
      const { text } = analyzer.analyze(body);
      analyzer.environment.addTo(report);
      return text;
    } catch (error) {
      // A string with unknown parts is often not a complete program, so a syntax error is expected.
      if (!(error instanceof SyntaxError)) throw error;
      effects.checkExecuted(code, span);
      return UNKNOWN;
    } finally {
      depth--;
    }
  };
  const isSetupScript = /(^|\/)setup\.py$/i.test(path) && /setuptools|distutils/.test(report.text);
  const effects = new Effects(report, analyzeString, isSetupScript);
  return effects;
}

export function analyzeProgram(report: FileReport, language: Language, path: string): void {
  const { body, errorAt, variables = [] } = loadParser(language)(report.text, path);
  if (errorAt !== undefined)
    report.addGap(`Read only in part: line ${report.lineAt(errorAt)} could not be parsed.`, true);
  for (const { name, hasDefault } of variables) report.addVariable(name, hasDefault);
  const analyzer = new FlowAnalyzer(createEffects(report, path), language);
  analyzer.analyze(body);
  analyzer.environment.addTo(report);
}

export function analyzeEmbeddedCode(report: FileReport, language: Language, code: string, span: Span): void {
  createEffects(report, '').runCode(language, code, span);
}
