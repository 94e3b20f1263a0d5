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

const presets: unknown[] = PRESETS.map((name) =>
  parse(readFileSync(new URL(`../../policies/${name}.yaml`, import.meta.url), 'utf8')),
);

/** Returns what each preset sets the key to. A map has no value of its own, because its keys have their own rows. */
function formatPresetValues(path: string): string[] {
  return presets.map((preset) => {
    const value = path.split('.').reduce((parent, name) => Object(parent)[name], preset);
    if (Array.isArray(value)) return code(JSON.stringify(value));
    return value === undefined || typeof value === 'object' ? '' : code(String(value));
  });
}

function formatKey({ path, description, choices }: PolicyKey): string[] {
  const [defaultValue = '', ...others] = formatPresetValues(path);
  const overrides = others.flatMap((value, index) =>
    value && value !== defaultValue ? [`${PRESETS[index + 1]}: ${value}`] : [],
  );
  const defaults = [defaultValue, ...overrides].filter(Boolean).join('; ');
  return [code(path), choices.map(code).join(', '), defaults, description];
}

export function generatePolicyPage(): string {
  const keys = listKeys(z.toJSONSchema(policyFileSchema, { io: 'input' }) as JsonSchema, '');
  const byPath = new Map(keys.map((key) => [key.path, key]));
  const isAllowedInRule = ({ path }: PolicyKey) =>
    byPath.get(`skills[].${path}`)?.description === byPath.get(path)?.description;
  const topLevel = keys.filter(({ path }) => !/^(\$schema|skills\[|limits\b)/.test(path));
  const ruleOnly = keys.filter(
    ({ path, description }) =>
      path.startsWith('skills[].') && byPath.get(path.replace('skills[].', ''))?.description !== description,
  );
  const formatKeys = (some: PolicyKey[]) => table(['Key', 'Values', 'Default', 'Meaning'], some.map(formatKey));
  const limits = Object.entries(LIMITS).map(([name, limit]) => [
    code(name),
    ...formatPresetValues(`limits.${name}`),
    `${limit.format(limit.min)} to ${limit.format(limit.max)}`,
    byPath.get(`limits.${name}`)?.description ?? '',
    code(limit.code),
  ]);
  return page('Policy keys', 'src/policy/schema.ts and the presets in policies/', [
    '[Policies](../concepts/policies.md) explains how a policy file is structured. For completion in an editor, use\n' +
      '[`policy.schema.json`](../../policies/policy.schema.json). The defaults are those of the preset `strict`. In a key,\n' +
      '`[]` stands for an item of a list, and `NAME` for a name that you choose.',
    '## Limits',
    'These keys go under `limits`, at the top level or in a rule. A duration needs a unit, and `MB` is 2^20 bytes. When a\n' +
      'call exceeds a limit, `error.details.limit` names the key.',
    table(['Key', ...PRESETS.map(code), 'Range', 'Meaning', 'Error code'], limits),
    '## Keys for the top level or a rule',
    formatKeys(topLevel.filter(isAllowedInRule)),
    '## Keys for the top level only',
    formatKeys(topLevel.filter((key) => !isAllowedInRule(key))),
    '## Keys for a rule only',
    formatKeys(ruleOnly),
  ]);
}
