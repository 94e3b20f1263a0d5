/** Gives each skill a name that is unique in the catalog. A qualified name depends only on where its skill is. */
import { hash } from 'node:crypto';
import { extname, relative, sep } from 'node:path';
import { isSkillName, toSkillName } from '../skill-name.ts';
import type { CatalogEntry, CatalogProblem } from './entry.ts';

/** Returns the names of the folders that tell the skill apart. `skills` and the skill's own name do not. */
function toQualifiers(path: string, name: string): string[] {
  const isOwn = (folder: string) => folder === name || folder === name + extname(folder);
  const folders = path.split(sep).map(toSkillName);
  return folders.filter(
    (folder, index) => folder && folder !== 'skills' && !(index === folders.length - 1 && isOwn(folder)),
  );
}

/**
 * Returns the qualified names of the skill at `listedPath` in the skills folder `root`, from the shortest: by its
 * folders below the root, by the root's name and those, and by a hash of its real path.
 */
export function listQualifiedNames(name: string, root: string, listedPath: string, realPath: string): string[] {
  const below = toQualifiers(relative(root, listedPath), name);
  const rootName = toQualifiers(root, name).slice(-1);
  const choices = [below, [...rootName, ...below], [hash('sha256', realPath).slice(0, 10)]];
  return choices
    .flatMap((qualifiers) => (qualifiers.length > 0 ? [...qualifiers, name].join(':') : []))
    .filter(isSkillName);
}

function groupSourcesByName(entries: CatalogEntry[]): Map<string, string[][]> {
  const groups = new Map<string, string[][]>();
  for (const { name, aliases, sources } of entries)
    for (const each of new Set([name, ...aliases])) {
      if (!groups.has(each)) groups.set(each, []);
      groups.get(each)?.push(sources);
    }
  return groups;
}

/**
 * Renames the skills that share a name. A secondary skill yields the name to a primary one, even a broken one, so that
 * a skill cannot take another's name away by holding a nested skill.
 */
export function assignUniqueNames(entries: CatalogEntry[], problems: CatalogProblem[]): CatalogEntry[] {
  const isPrimary = (entry: CatalogEntry) => entry.kind !== 'folder' || !entry.isSecondary;
  const brokenNames = new Set(problems.map(({ name }) => name));
  const namesakes = groupSourcesByName(entries);
  const isUnique = (alias: string) => namesakes.get(alias)?.length === 1;
  return [...Map.groupBy(entries, ({ name }) => name)].flatMap(([name, same]) => {
    const primaries = same.filter(isPrimary);
    const [owner, rival] = primaries.length > 0 || brokenNames.has(name) ? primaries : same;
    return same.map((entry) => {
      if (entry === owner && !rival) return entry.aliases.every(isUnique) ? entry : { ...entry, namesakes };
      const qualified = entry.aliases.filter((alias) => alias.includes(':'));
      const unique = qualified.find(isUnique) ?? qualified.at(-1);
      return { ...entry, name: unique ?? name, aliases: [name, ...entry.aliases], namesakes };
    });
  });
}
