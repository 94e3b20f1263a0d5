/** Reads pip's requirements files, with their comments, continuation lines and `-r` includes. */
import { posix } from 'node:path';
import { parseRequirement, type Requirement } from './pep508.ts';
import { splitStatements } from './python-syntax.ts';
import { type DeclarationReader, quote } from './reader.ts';

const INCLUDE = /^(?:-r|--requirement[=\s])(.+)/s;
/** Parsing has a cost for each line, so the size limit alone is not enough. */
const MAX_LINES = 5000;

export function readRequirements(reader: DeclarationReader, paths: string[]): Requirement[] {
  const found: Requirement[] = [];
  let lines = 0;
  // Iterating over a set also visits the paths that are added meanwhile, each once, so cyclic includes terminate.
  const files = new Set(paths);
  for (const path of files) {
    for (const { number, statement } of splitStatements(reader.readText(path, 'requirements') ?? '')) {
      const source = `${path}, line ${number}`;
      if (++lines > MAX_LINES) {
        reader.warn(`${source}: the rest is left out: a skill may have at most ${MAX_LINES} requirements.`);
        return found;
      }
      const included = INCLUDE.exec(statement)?.[1]?.trim();
      if (!included) {
        const requirement = parseRequirement(statement, source, reader);
        if (requirement) found.push(requirement);
        continue;
      }
      const includedPath = included.replace(/^(['"])(.*)\1$/, '$2').replaceAll('\\', '/');
      const target = posix.isAbsolute(includedPath) ? '' : posix.join(posix.dirname(path), includedPath);
      if (reader.files.has(target)) files.add(target);
      else reader.warn(`${source}: ${quote(statement)} is left out: the skill has no such file.`);
    }
  }
  return found;
}
