/** Turns a skill's Python requirements (PEP 508) into the lines to install, and warns about those left out. */
import { type Requirement, tryParseRequirement } from './python-syntax.ts';
import { type DeclarationReader, quote } from './reader.ts';

export type { Requirement };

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
