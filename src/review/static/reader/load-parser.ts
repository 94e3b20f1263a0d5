/** Loads a language's parser. Each is a separate bundle, because loading takes longer than analyzing a small skill. */
import type { Bundle } from '../../../backends/isolate/protocol.ts';
import type { Language, Parser } from './syntax-tree.ts';

declare const bundle: Bundle;

export const loadParser = (language: Language): Parser => (bundle.load(`${language}.js`) as { parse: Parser }).parse;
