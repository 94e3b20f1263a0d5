/** Generates the reference of policy keys from the policy's schema and the preset files. */
import { readFileSync } from 'node:fs';
import { parse } from 'yaml';
import * as z from 'zod/mini';
import { LIMITS } from '../../src/policy/limits.ts';
import { PRESETS } from '../../src/policy/load.ts';
import { policyFileSchema } from '../../src/policy/schema.ts';
import { code, escapeText, page, table } from './markdown.ts';

interface JsonSchema {
  type?: string;
  description?: string;
  enum?: unknown[];
  properties?: Record<string, JsonSchema>;
  additionalProperties?: JsonSchema | boolean;
  items?: JsonSchema;
  anyOf?: JsonSchema[];
  allOf?: JsonSchema[];
}

interface PolicyKey {
  /** For example `network.allow[].host`, where `[]` stands for an item of a list. */
  path: string;
  description: string;
  choices: string[];
}

const RULE_PREFIX = 'skills[].';

const listAlternatives = (schema: JsonSchema): JsonSchema[] => [
  schema,
  ...[...(schema.anyOf ?? []), ...(schema.allOf ?? [])].flatMap(listAlternatives),
];

/** Returns every key below `schema`, at any depth. `parent` is the path of `schema` itself. */
function listKeys(schema: JsonSchema, parent: string): PolicyKey[] {
  return listAlternatives(schema).flatMap(({ properties = {}, items, additionalProperties }) => [
    ...Object.entries(properties).flatMap(([name, child]) => {
      const path = parent ? `${parent}.${name}` : name;
      return [describeKey(path, child), ...listKeys(child, path)];
    }),
    ...(items ? listKeys(items, `${parent}[]`) : []),
    ...(typeof additionalProperties === 'object' ? listKeys(additionalProperties, `${parent}.NAME`) : []),
  ]);
}

function describeKey(path: string, schema: JsonSchema): PolicyKey {
  const alternatives = listAlternatives(schema);
  const choices = alternatives.flatMap((one) =>
    one.type === 'boolean' && one === schema ? [true, false] : (one.enum ?? []),
  );
  const description = alternatives.find((one) => one.description)?.description ?? '';
  return { path, description: escapeText(description), choices: [...new Set(choices.map(String))] };
}

function readPresetLimits(name: string): Record<string, unknown> {
  const preset = parse(readFileSync(new URL(`../../policies/${name}.yaml`, import.meta.url), 'utf8'));
  return preset.limits ?? readPresetLimits(preset.extends);
}

function formatLimits(keys: PolicyKey[]): string {
  const rows = Object.entries(LIMITS).map(([name, limit]) => [
    code(name),
    ...PRESETS.map((preset) => String(readPresetLimits(preset)[name])),
    `${limit.format(limit.min)} to ${limit.format(limit.max)}`,
    keys.find(({ path }) => path === `limits.${name}`)?.description.replace(/ Default: .*/, '') ?? '',
    code(limit.code),
  ]);
  return table(['Key', ...PRESETS.map(code), 'Range', 'Meaning', 'Error code'], rows);
}

function formatKeys(keys: PolicyKey[]): string {
  const rows = keys.map(({ path, description, choices }) => [code(path), choices.map(code).join(', '), description]);
  return table(['Key', 'Values', 'Meaning'], rows);
}

/** Compares descriptions too, because `secrets` has one meaning at the top level and another in a rule. */
const hasKey = (keys: PolicyKey[], { path, description }: PolicyKey): boolean =>
  keys.some((key) => key.path === path && key.description === description);

export function generatePolicyPage(): string {
  const allKeys = listKeys(z.toJSONSchema(policyFileSchema, { io: 'input' }) as JsonSchema, '');
  const keys = allKeys.filter(({ path }) => !/^\$schema$|\blimits\b/.test(path));
  const topLevel = keys.filter(({ path }) => !path.startsWith(RULE_PREFIX));
  const inRule = keys
    .filter(({ path }) => path.startsWith(RULE_PREFIX))
    .map((key) => ({ ...key, path: key.path.slice(RULE_PREFIX.length) }));
  return page('Policy keys', 'src/policy/schema.ts and the presets in policies/', [
    '[Policies](../concepts/policies.md) explains how a policy file is structured. For completion in an editor, use\n' +
      '[`policy.schema.json`](../../policies/policy.schema.json). The defaults are those of the preset `strict`. In a key,\n' +
      '`[]` stands for an item of a list, and `NAME` for a name that you choose.',
    '## Limits',
    'These keys go under `limits`, at the top level or in a rule. A duration needs a unit, and `MB` is 2^20 bytes. When a\n' +
      'call exceeds a limit, `error.details.limit` names the key.',
    formatLimits(allKeys),
    '## Keys for the top level or a rule',
    formatKeys(topLevel.filter((key) => hasKey(inRule, key))),
    '## Keys for the top level only',
    formatKeys(topLevel.filter((key) => !hasKey(inRule, key))),
    '## Keys for a rule only',
    formatKeys(inRule.filter((key) => !hasKey(topLevel, key))),
  ]);
}
