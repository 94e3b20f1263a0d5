/** Finds invisible Unicode characters that hide text or reorder a line. */
import type { Severity } from '../../../report.ts';
import { INVISIBLE, INVISIBLE_TEXT } from '../../../rules/static/hidden-text.ts';
import { type FileReport, spanOf } from '../file-report.ts';

/** A shorter run of invisible characters is more likely a copy-and-paste leftover than a hidden message. */
const MIN_MESSAGE_LENGTH = 16;

const codePointOf = (character: string): number => character.codePointAt(0) ?? 0;

/** Returns the part of the line around `index`, with invisible characters written as `<U+XXXX>`. */
const escapeInvisible = (line: string, index: number): string =>
  line
    .slice(Math.max(0, index - 60), index + 300)
    .replace(INVISIBLE.any, (character) => `<U+${codePointOf(character).toString(16).toUpperCase()}>`);

function inspectLine(line: string): { severity: Severity; message: string; evidence: string } | undefined {
  const tags = line.replace(INVISIBLE.flag, '').match(INVISIBLE.tag);
  if (tags) {
    const evidence = tags.map((tag) => String.fromCharCode(Math.max(codePointOf(tag) - 0xe0000, 0x20))).join('');
    return { severity: 'high', evidence, message: 'Tag characters spell out text that cannot be seen.' };
  }
  const found = (severity: Severity, index: number, message: string) =>
    ({ severity, message, evidence: escapeInvisible(line, index) }) as const;
  const [run] = [...line.matchAll(new RegExp(INVISIBLE.run, 'gu'))].sort((a, b) => b[0].length - a[0].length);
  const length = [...(run?.[0] ?? '')].length;
  const inARow = `${length} characters in a row cannot be seen.`;
  if (run && length >= MIN_MESSAGE_LENGTH) return found('high', run.index, inARow);
  const reordered = 'A direction control shows this line in another order than it is read in.';
  const isRightToLeft = INVISIBLE.rightToLeft.test(line);
  const override = line.search(INVISIBLE.override);
  if (override >= 0) return found(isRightToLeft ? 'medium' : 'high', override, reordered);
  const embedding = line.search(INVISIBLE.embedding);
  if (embedding >= 0 && !isRightToLeft) return found('medium', embedding, reordered);
  if (run) return found('medium', run.index, inARow);
  const [first, , third] = line.matchAll(INVISIBLE.inWord);
  return first && third && found('medium', first.index, 'Characters that cannot be seen split these words.');
}

export function findInvisibleText(report: FileReport): void {
  if (report.text.search(INVISIBLE.any) < 0) return;
  for (const line of report.text.matchAll(/.+/g)) {
    const found = inspectLine(report.redact(line[0]));
    if (found) report.addFinding(INVISIBLE_TEXT, { span: spanOf(line), ...found });
  }
}
