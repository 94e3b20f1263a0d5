/** Parses code and follows it, along with the code that it holds in strings. */
import type { Bundle } from '../../../../backends/isolate/protocol.ts';
import type { Notes, Span } from '../notes.ts';
import type { Language, Parse } from '../tree.ts';
import { Effects } from './effects.ts';
import { Follower } from './follower.ts';
import { UNKNOWN } from './value.ts';

declare const bundle: Bundle;

/** Such as Python in a command line in JavaScript. */
const EMBEDDING_DEPTH = 4;

/** Each parser is a bundle of its own beside this one, since loading one takes longer than reading a small skill. */
const parserOf = (language: Language): Parse => (bundle.load(`${language}.js`) as { parse: Parse }).parse;

/** A shell takes a mark as part of a word. For the other parsers, it has to look like a name. */
const parsable = (language: Language, code: string): string =>
  language === 'shell' ? code : code.replace(/[\ufdd0-\ufdd4]/g, '_');

function effectsOf(notes: Notes, path: string): Effects {
  let depth = 0;
  const follow = (language: Language, code: string, at: Span): string => {
    if (depth >= EMBEDDING_DEPTH) return UNKNOWN;
    depth++;
    try {
      const { body } = parserOf(language)(parsable(language, code), '');
      const follower = new Follower(effects, language, at);
      const { text } = follower.follow(body);
      follower.environment.report(notes);
      return text;
    } catch (error) {
      // A string with unknown parts is often not a whole program.
      if (!(error instanceof SyntaxError)) throw error;
      effects.run(code, at);
      return UNKNOWN;
    } finally {
      depth--;
    }
  };
  const effects = new Effects(notes, follow, /(^|\/)setup\.py$/i.test(path) && /setuptools|distutils/.test(notes.text));
  return effects;
}

export function readCode(notes: Notes, language: Language, path: string): void {
  const { body, errorAt, variables = [] } = parserOf(language)(notes.text, path);
  if (errorAt !== undefined) notes.gap(`Read only in part: line ${notes.lineAt(errorAt)} could not be parsed.`, true);
  for (const { name, hasDefault } of variables) notes.variable(name, hasDefault);
  const follower = new Follower(effectsOf(notes, path), language);
  follower.follow(body);
  follower.environment.report(notes);
}

export function readEmbedded(notes: Notes, language: Language, code: string, at: Span): void {
  effectsOf(notes, '').runCode(language, code, at);
}
