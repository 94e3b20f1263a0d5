/** pip's requirements files: comments, continuation lines and `-r`. */
import { posix } from 'node:path';
import { type Requirement, requirementOf } from './pep508.ts';
import { quoted, type Reading } from './reading.ts';

const INCLUDE = /^(?:-r|--requirement[=\s])(.+)/s;
/** Each line costs more than its bytes do. */
const MOST_LINES = 5000;

function* statements(text: string): Generator<{ number: number; statement: string }> {
  let parts: string[] = [];
  for (const [index, line] of [...text.split(/\r\n?|\n/), ''].entries()) {
    const comment = line.search(/(?:^|\s)#/);
    const code = (comment < 0 ? line : line.slice(0, comment)).trimEnd();
    const goesOn = code.endsWith('\\');
    parts.push(goesOn ? code.slice(0, -1) : code);
    if (goesOn) continue;
    const statement = parts.join('').trim();
    if (statement) yield { number: index + 2 - parts.length, statement };
    parts = [];
  }
}

export function readRequirements(reading: Reading, paths: string[]): Requirement[] {
  const found: Requirement[] = [];
  let lines = 0;
  // A set visits what is added while it is being walked, and each path once, so a cycle of includes ends.
  const files = new Set(paths);
  for (const path of files) {
    for (const { number, statement } of statements(reading.text(path, 'requirements') ?? '')) {
      const where = `${path}, line ${number}`;
      if (++lines > MOST_LINES) {
        reading.warn(`${where}: the rest is left out: a skill may have at most ${MOST_LINES} requirements.`);
        return found;
      }
      const included = INCLUDE.exec(statement)?.[1]?.trim();
      if (!included) {
        const requirement = requirementOf(statement, where, reading);
        if (requirement) found.push(requirement);
        continue;
      }
      const written = included.replace(/^(['"])(.*)\1$/, '$2').replaceAll('\\', '/');
      const target = posix.isAbsolute(written) ? '' : posix.join(posix.dirname(path), written);
      if (reading.files.has(target)) files.add(target);
      else reading.warn(`${where}: ${quoted(statement)} is left out: the skill has no such file.`);
    }
  }
  return found;
}
