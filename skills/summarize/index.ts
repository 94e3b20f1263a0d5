/** The entry point of summarize: reads the text and returns its key sentences. */
import { readFileSync } from 'node:fs';
import { chooseSentences } from './choose.ts';
import { splitSentences } from './sentences.ts';

interface Input {
  text?: string;
  file?: string;
  sentences?: number;
}

/** About a long novel, and well inside the strict policy's limits in either language. */
const MAX_CHARS = 1_000_000;

/** The code `INVALID_TEXT` tells the sandbox that the input is at fault, not the skill. */
const badInput = (message: string) => Object.assign(new Error(message), { code: 'INVALID_TEXT' });

function readText({ text, file }: Input): string {
  if (text !== undefined && file === undefined) return text;
  if (text !== undefined || file === undefined) throw badInput('Give either "text" or "file", and not both.');
  const bytes = readFileSync(file);
  try {
    return new TextDecoder('utf-8', { fatal: true }).decode(bytes);
  } catch {
    throw badInput(`${file} is not UTF-8 text.`);
  }
}

export default function summarize(input: Input) {
  const text = readText(input);
  if (text.length > MAX_CHARS) throw badInput(`The text has over ${MAX_CHARS} characters. Summarize it in parts.`);
  const all = splitSentences(text);
  if (all.length === 0) throw badInput('The text has no sentences. Headings, tables and code do not count.');
  const sentences = chooseSentences(all, input.sentences ?? 3);
  const summary = sentences.map((sentence) => (/[。！？]”?$/.test(sentence) ? sentence : `${sentence} `)).join('');
  return { summary: summary.trimEnd(), sentences, totalSentences: all.length };
}
