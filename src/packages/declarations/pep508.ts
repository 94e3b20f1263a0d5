/** Turns a skill's Python requirements (PEP 508) into the lines to install, and warns about those left out. */
import { type Requirement, tryParseRequirement } from './python-syntax.ts';
import { type DeclarationReader, quote } from './reader.ts';

export type { Requirement };

export function parseRequirement(text: string, source: string, reader: DeclarationReader): Requirement | undefined {
  const parsed = tryParseRequirement(text);
  return 'problem' in parsed ? reader.warn(`${source}: ${quote(text)} is left out: ${parsed.problem}.`) : parsed;
}

/** pip needs a hash on every line or on none, so a line without one is dropped if a hashed line has that package. */
export function toPipLines(requirements: Requirement[], reader: DeclarationReader): string[] {
  const hashed = new Set(requirements.filter(({ isHashed }) => isHashed).map(({ name }) => name));
  const unique = requirements.filter(({ name, isHashed }) => isHashed || !hashed.has(name));
  const unhashed = hashed.size > 0 && unique.find(({ isHashed }) => !isHashed);
  if (unhashed) reader.warn(`${quote(unhashed.line)} has no --hash while other requirements do, which pip refuses.`);
  return [...new Set(unique.map(({ line }) => line))].sort();
}
