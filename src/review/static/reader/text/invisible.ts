import type { Severity } from '../../../report.ts';
import { INVISIBLE, INVISIBLE_TEXT } from '../../../rules/static/hidden.ts';
import { type Notes, spanOf } from '../notes.ts';

interface Sighting {
  severity: Severity;
  message: string;
  evidence: string;
}

/** With fewer characters than this, a run is more likely left over from copying than a message. */
const MESSAGE_LENGTH = 16;

const codeOf = (character: string): number => character.codePointAt(0) ?? 0;

/** The line from a little before `index`, with what cannot be seen written out. */
const spelledOut = (line: string, index: number): string =>
  line
    .slice(Math.max(0, index - 60), index + 300)
    .replace(INVISIBLE.any, (character) => `<U+${codeOf(character).toString(16).toUpperCase()}>`);

function inspect(line: string): Sighting | undefined {
  const tags = line.replace(INVISIBLE.flag, '').match(INVISIBLE.tag);
  if (tags) {
    const evidence = tags.map((tag) => String.fromCharCode(Math.max(codeOf(tag) - 0xe0000, 0x20))).join('');
    return { severity: 'high', evidence, message: 'Tag characters spell out text that cannot be seen.' };
  }
  const sighting = (severity: Severity, index: number, message: string): Sighting => ({
    severity,
    message,
    evidence: spelledOut(line, index),
  });
  const [run] = [...line.matchAll(new RegExp(INVISIBLE.run, 'gu'))].sort((a, b) => b[0].length - a[0].length);
  const length = [...(run?.[0] ?? '')].length;
  const inARow = `${length} characters in a row cannot be seen.`;
  if (run && length >= MESSAGE_LENGTH) return sighting('high', run.index, inARow);
  const reordered = 'A direction control shows this line in another order than it is read in.';
  const isRightToLeft = INVISIBLE.rightToLeft.test(line);
  const override = line.search(INVISIBLE.override);
  if (override >= 0) return sighting(isRightToLeft ? 'medium' : 'high', override, reordered);
  const embedding = line.search(INVISIBLE.embedding);
  if (embedding >= 0 && !isRightToLeft) return sighting('medium', embedding, reordered);
  if (run) return sighting('medium', run.index, inARow);
  const [first, , third] = line.matchAll(INVISIBLE.inWord);
  return first && third && sighting('medium', first.index, 'Characters that cannot be seen split these words.');
}

export function findInvisibleText(notes: Notes): void {
  if (notes.text.search(INVISIBLE.any) < 0) return;
  for (const line of notes.text.matchAll(/.+/g)) {
    const sighting = inspect(notes.masked(line[0]));
    if (sighting) notes.add(INVISIBLE_TEXT, { at: spanOf(line), ...sighting });
  }
}
