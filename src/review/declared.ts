/** Reads what a skill declares it needs, in its manifest, `metadata.<vendor>.requires` and `.env.example`. */
import { parseEnv } from 'node:util';
import { tryOrUndefined } from '../errors.ts';
import { parseJson } from '../json.ts';
import { formatHostPattern } from '../policy/hosts.ts';
import { isMap } from '../skill/manifest-parser.ts';
import type { Skill } from '../skill/skill.ts';
import { KB } from '../units.ts';
import type { VariableSpec } from './observed/decoys.ts';
import type { Declared } from './report.ts';

const sortedUnique = (names: string[]) => [...new Set(names)].sort().slice(0, 200);

/** `metadata` is often one line of JSON in a string. */
function toMap(value: unknown): Record<string, unknown> {
  const parsed = typeof value === 'string' ? tryOrUndefined(() => parseJson(value)) : value;
  return isMap(parsed) ? parsed : {};
}

function readRequirements({ manifest }: Skill, ...keys: string[]): string[] {
  const metadata = toMap(manifest.fields.metadata);
  return [metadata, ...Object.values(metadata)]
    .flatMap((vendor) => keys.flatMap((key) => toMap(toMap(vendor).requires)[key]))
    .flatMap((name) => (typeof name === 'string' ? name.split(/[,;\s]+/) : []))
    .filter(Boolean);
}

export function findDeclaredVariables(skill: Skill): VariableSpec[] {
  const examples = [...skill.snapshot.files]
    .filter(([path]) => /(^|\/)\.env\.example$/.test(path) && !path.includes('node_modules/'))
    .slice(0, 20)
    .flatMap(([, { bytes }]) => Object.entries(parseEnv(new TextDecoder().decode(bytes.subarray(0, 64 * KB)))));
  return [
    ...skill.requested.secrets.map((name) => ({ name, isSecret: true })),
    ...examples.map(([name, value]) => ({ name, example: value?.replaceAll('\0', '').slice(0, 500) })),
    ...readRequirements(skill, 'env').map((name) => ({ name, isRequired: true })),
  ];
}

export const readDeclarations = (skill: Skill): Declared => ({
  tier: skill.requested.tier,
  hosts: sortedUnique(skill.requested.hosts.map(formatHostPattern)),
  env: sortedUnique(findDeclaredVariables(skill).map(({ name }) => name)),
  programs: sortedUnique(readRequirements(skill, 'bins', 'anyBins')),
});
