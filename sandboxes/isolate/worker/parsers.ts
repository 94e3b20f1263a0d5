/** Wraps the third-party parsers. They are bundled separately, because only some skills need them. */
import type { SourceMapPayload } from 'node:module';
import { parse as lexCommonJs } from 'cjs-module-lexer';
import { parse as lexModule } from 'es-module-lexer/minimal/js';
import { type Options, transform } from 'sucrase';

const optionsFor = (toCommonJs: boolean): Options => ({
  transforms: toCommonJs ? ['typescript', 'imports'] : ['typescript'],
  disableESTransforms: true,
  preserveDynamicImport: true,
});

export const stripTypes = (text: string, toCommonJs: boolean): string => transform(text, optionsFor(toCommonJs)).code;

export function createSourceMap(text: string, toCommonJs: boolean): SourceMapPayload {
  const options = { ...optionsFor(toCommonJs), filePath: 'a.ts', sourceMapOptions: { compiledFilename: 'a.js' } };
  return transform(text, options).sourceMap as SourceMapPayload;
}

/** Returns text that the lexer rejects unchanged, so that V8 reports the syntax error with its location. */
export function renameDynamicImports(text: string, name: string): string {
  try {
    const starts = lexModule(text)[0]
      .filter(({ d }) => d >= 0)
      .map(({ ss }) => ss)
      .sort((a, b) => a - b);
    return [-name.length, ...starts].map((start, index) => text.slice(start + name.length, starts[index])).join(name);
  } catch {
    return text;
  }
}

export function commonJsExports(text: string): { exports: string[]; reexports: string[] } {
  try {
    return lexCommonJs(text);
  } catch {
    return { exports: [], reexports: [] };
  }
}
