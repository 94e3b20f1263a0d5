/** Accepts only what names a package of a registry. Everything that inference finds passes through here. */
import { isNameWithRange, splitNameAndSpec } from '../declarations/npm-specs.ts';
import { tryParseRequirement } from '../declarations/python-syntax.ts';
import type { Options } from '../manager-options.ts';
import type { Ecosystem } from './need.ts';

export interface PackageSpec {
  ecosystem: Ecosystem;
  name: string;
  spec: string;
}

/** Returns undefined for a URL, a path, a repository or an option. A spec with no version or extras is its name. */
export function parseSpec(ecosystem: Ecosystem, text: string): PackageSpec | undefined {
  if (ecosystem === 'npm') {
    const [name, range] = splitNameAndSpec(text);
    const isAnyVersion = ['', '*', 'latest'].includes(range);
    return isNameWithRange(text) ? { ecosystem, name, spec: isAnyVersion ? name : text } : undefined;
  }
  const parsed = tryParseRequirement(text.replace(/ --hash.*/s, ''));
  if ('problem' in parsed) return undefined;
  return { ecosystem, name: parsed.name, spec: parsed.line.replace(/^[\w.-]+/, parsed.name) };
}

export const keyOf = ({ ecosystem, name }: Pick<PackageSpec, 'ecosystem' | 'name'>): string => `${ecosystem}: ${name}`;

const OTHER_SOURCE = ['index-url', 'extra-index-url', 'index', 'default-index', 'find-links', 'no-index', 'registry'];

/** A name that is meant for another index may belong to someone else in the operator's, so it is never inferred. */
export const usesOtherSource = (options: Options): boolean => OTHER_SOURCE.some((name) => options.has(name));
