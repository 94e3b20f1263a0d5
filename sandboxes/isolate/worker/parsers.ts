/** The third-party parsers that only some skills need. */
import { parse as lexCommonJs } from 'cjs-module-lexer';
import { parse as lexModule } from 'es-module-lexer/minimal/js';
import { transform } from 'sucrase';

export function stripTypes(text: string, toCommonJs: boolean): string {
  return transform(text, {
    transforms: toCommonJs ? ['typescript', 'imports'] : ['typescript'],
    disableESTransforms: true,
    preserveDynamicImport: true,
  }).code;
}

/** Text that a lexer cannot follow is left for V8, which says what is wrong with it and where. */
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
