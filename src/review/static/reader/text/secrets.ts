/** Finds hard-coded API keys, passwords and private keys. */
import {
  HARD_CODED_SECRET,
  NAMED_SECRET,
  PLACEHOLDER,
  PRIVATE_KEY,
  SECRET_FORMATS,
} from '../../../rules/static/secrets.ts';
import { type FileReport, spanOf } from '../file-report.ts';

/** Generated keys alternate between letters and digits often. Names and phrases rarely do. */
const looksRandom = (value: string): boolean =>
  new Set(value).size >= 10 && (value.match(/[A-Za-z]\d|\d[A-Za-z]/g)?.length ?? 0) >= 3;

export function findSecrets(report: FileReport): void {
  const { text } = report;
  const addSecret = (what: string, match: RegExpExecArray, secret = ''): void => {
    if (PLACEHOLDER.test(secret) || !report.addSecret(secret)) return;
    report.addFinding(HARD_CODED_SECRET, { span: spanOf(match), message: `This looks like ${what}.` });
  };
  for (const [what, pattern] of SECRET_FORMATS) {
    for (const match of text.matchAll(pattern)) addSecret(what, match, match[1]);
  }
  for (const match of text.matchAll(NAMED_SECRET)) {
    if (looksRandom(match[1] ?? '')) addSecret('a key or a password', match, match[1]);
  }
  for (const match of text.matchAll(PRIVATE_KEY)) {
    // Register each line as its own secret, because the context of a finding is shown line by line.
    const lines = match[1]?.replace(/\\[rn]/g, '\n').match(/\S{8,256}/g) ?? [];
    if (!looksRandom(lines.join('')) || !lines.every((line) => report.addSecret(line))) continue;
    const evidence = match[0].slice(0, match[0].lastIndexOf('-') + 1);
    report.addFinding(HARD_CODED_SECRET, { span: spanOf(match), evidence, message: 'This is a private key.' });
  }
}
