/** Turns a skill's Python requirements and requirements files into the lines to install, and warns about the rest. */
import { posix } from 'node:path';
import { type Requirement, splitStatements, tryParseRequirement } from './python-syntax.ts';
import { type DeclarationReader, quote } from './reader.ts';

const INCLUDE = /^(?:-r|--requirement[=\s])(.+)/s;
/** Parsing has a cost for each line, so the size limit alone is not enough. */
const MAX_LINES = 5000;

export function parseRequirement(text: string, source: string, reader: DeclarationReader): Requirement | undefined {
  const parsed = tryParseRequirement(text);
  return 'problem' in parsed ? reader.warn(`${source}: ${quote(text)} is left out: ${parsed.problem}.`) : parsed;
}

/** A line without a hash is dropped if a hashed line has that package. */
export function toPipLines(requirements: Requirement[]): string[] {
  const hashed = new Set(requirements.filter(({ isHashed }) => isHashed).map(({ name }) => name));
  return [
    ...new Set(requirements.flatMap(({ name, line, isHashed }) => (isHashed || !hashed.has(name) ? line : []))),
  ].sort();
}

/** Follows `-r` includes. Any other line of options is left out, and is returned in `optionLines`. */
export function readRequirements(reader: DeclarationReader, paths: string[]) {
  const found = { requirements: [] as Requirement[], optionLines: [] as string[] };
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
        if (requirement) found.requirements.push(requirement);
        else if (statement.startsWith('-')) found.optionLines.push(statement);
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
