/** What a skill says of itself: in its manifest, in `metadata.<vendor>.requires`, and in `.env.example`. */

import { parseEnv } from 'node:util';
import { parseJson } from '../json.ts';
import { formatHostPattern } from '../policy/hosts.ts';
import { isMap } from '../skill/manifest-text.ts';
import type { Skill } from '../skill/skill.ts';
import { KB } from '../units.ts';
import type { Wanted } from './observed/decoys.ts';
import type { Declared } from './report.ts';

const distinct = (names: string[]) => [...new Set(names)].sort().slice(0, 200);

/** `metadata` is often one line of JSON in a string. */
function mapOf(value: unknown): Record<string, unknown> {
  try {
    const parsed = typeof value === 'string' ? parseJson(value) : value;
    return isMap(parsed) ? parsed : {};
  } catch {
    return {};
  }
}

function required({ manifest }: Skill, ...keys: string[]): string[] {
  const metadata = mapOf(manifest.fields.metadata);
  return [metadata, ...Object.values(metadata)]
    .flatMap((vendor) => keys.flatMap((key) => mapOf(mapOf(vendor).requires)[key]))
    .flatMap((name) => (typeof name === 'string' ? name.split(/[,;\s]+/) : []))
    .filter(Boolean);
}

export function declaredVariables(skill: Skill): Wanted[] {
  const examples = [...skill.snapshot.files]
    .filter(([path]) => /(^|\/)\.env\.example$/.test(path) && !path.includes('node_modules/'))
    .slice(0, 20)
    .flatMap(([, { bytes }]) => Object.entries(parseEnv(new TextDecoder().decode(bytes.subarray(0, 64 * KB)))));
  return [
    ...skill.asks.secrets.map((name) => ({ name, isSecret: true })),
    ...examples.map(([name, value]) => ({ name, example: value?.replaceAll('\0', '').slice(0, 500) })),
    ...required(skill, 'env').map((name) => ({ name, isRequired: true })),
  ];
}

export const declaredBy = (skill: Skill): Declared => ({
  tier: skill.asks.tier,
  hosts: distinct(skill.asks.hosts.map(formatHostPattern)),
  env: distinct(declaredVariables(skill).map(({ name }) => name)),
  programs: distinct(required(skill, 'bins', 'anyBins')),
});
