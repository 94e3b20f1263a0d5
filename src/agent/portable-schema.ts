/**
 * Narrows a simplified schema to what every model API accepts. Gemini's is the strictest, and Cursor and VS Code pass
 * schemas on to it: each schema has exactly one type, no branches, and only that type's keywords. What is left out is
 * said in the description.
 */
import type { ManifestFields } from '../skill/manifest-parser.ts';
import { inferTypes } from './tool-schema.ts';

interface Schema extends ManifestFields {
  description?: string;
  enum?: unknown[];
  properties?: Record<string, Schema>;
  required?: string[];
  items?: Schema;
  additionalProperties?: boolean | Schema;
  anyOf?: Schema[];
  allOf?: Schema[];
}

/** An argument is a property of the root. Its value is the only one that a client may turn into a string. */
type Position = 'root' | 'argument' | 'nested';

const KEPT_KEYWORDS: Record<string, string[]> = {
  array: ['minItems', 'maxItems'],
  string: ['minLength', 'maxLength'],
  number: ['minimum', 'maximum'],
  integer: ['minimum', 'maximum'],
};
const ALL_TYPES = inferTypes({});

const toKind = (type: unknown) => (type === 'integer' ? 'number' : type);
const kindOf = (value: unknown) => (value === null ? 'null' : Array.isArray(value) ? 'array' : typeof value);
const joinText = (parts: unknown[]) => [...new Set(parts.filter(Boolean))].join(' ');

function mergeProperties(schemas: Schema[], keyword: 'anyOf' | 'allOf'): Schema {
  const all = schemas.flatMap(({ properties = {} }) => Object.entries(properties));
  const merged = Array.from(
    Map.groupBy(all, ([name]) => name),
    ([name, group]) => [name, group.length === 1 ? group[0]?.[1] : { [keyword]: group.map(([, schema]) => schema) }],
  );
  return schemas.some(({ properties }) => properties) ? { properties: Object.fromEntries(merged) } : {};
}

/** Keeps only what holds for all of the schemas. */
function unite(schemas: Schema[]): Schema {
  const [first = {}, ...others] = schemas;
  if (others.length === 0) return first;
  const items = schemas.flatMap((schema) => (schema.items ? [schema.items] : []));
  return {
    ...mergeProperties(schemas, 'anyOf'),
    description: joinText(schemas.map(({ description }) => description)),
    required: first.required?.filter((name) => others.every(({ required }) => required?.includes(name))),
    ...(schemas.every((schema) => schema.enum) && { enum: schemas.flatMap((schema) => schema.enum) }),
    ...(items.length === schemas.length && { items: { anyOf: items } }),
  };
}

/** Merges a schema with those of its branches that allow a value of this type. */
function removeBranches({ anyOf = [], allOf = [], const: constant, ...own }: Schema, type: unknown): Schema {
  const fitting = anyOf.filter((branch) => inferTypes(branch).map(toKind).includes(toKind(type)));
  const parts = [
    constant === undefined ? own : { ...own, enum: [constant] },
    ...allOf.map((branch) => removeBranches(branch, type)),
    unite(fitting.map((branch) => removeBranches(branch, type))),
  ];
  const items = parts.flatMap(({ items }) => (items && Object.keys(items).length > 0 ? items : []));
  return {
    ...Object.assign({}, ...parts),
    ...mergeProperties(parts, 'allOf'),
    ...(items.length > 0 && { items: items.length === 1 ? items[0] : { allOf: items } }),
    description: joinText(parts.map(({ description }) => description)),
    required: [...new Set(parts.flatMap(({ required = [] }) => required))],
  };
}

/**
 * Prefers an object or an array. A client sends those as JSON text if it expects a string, and a skill that also takes
 * a string would then run on the wrong value.
 */
function chooseType(types: unknown[], position: Position): unknown {
  if (position === 'nested' && ALL_TYPES.every((type) => types.includes(type))) return 'string';
  const type = types.find((type) => type === 'object' || type === 'array') ?? types.find((type) => type !== 'null');
  return type === 'integer' && types.includes('number') ? 'number' : (type ?? 'string');
}

function describeOtherTypes(schema: Schema, others: unknown[]): string {
  const describe = (type: unknown) => {
    const values = removeBranches(schema, type).enum?.filter((value) => kindOf(value) === toKind(type));
    return values?.length ? values.map((value) => JSON.stringify(value)) : type;
  };
  const isAny = others.length >= ALL_TYPES.length - 2;
  const list = isAny ? 'any JSON value' : others.flatMap(describe).join(', ');
  return others.length > 0 ? `Also takes: ${list} (if that is refused here, use run_skill).` : '';
}

function narrowObject({ properties, required = [], additionalProperties }: Schema, position: Position): Schema {
  const narrowed = Object.entries(properties ?? {}).map(([name, schema]) => [
    name,
    narrow(schema, position === 'root' ? 'argument' : 'nested', required.includes(name)),
  ]);
  const declared = required.filter((name) => Object.hasOwn(properties ?? {}, name));
  const isTyped = typeof additionalProperties === 'object' && inferTypes(additionalProperties).length === 1;
  return {
    ...(properties && { properties: Object.fromEntries(narrowed) }),
    ...(declared.length > 0 && { required: declared }),
    ...(additionalProperties !== undefined && {
      additionalProperties: isTyped ? narrow(additionalProperties, 'nested', false) : additionalProperties !== false,
    }),
  };
}

function narrow(original: Schema, position: Position, isRequired: boolean): Schema {
  const types = inferTypes(original);
  const type = chooseType(types, position);
  const schema = removeBranches(original, type);
  const isOfType = (value: unknown) => kindOf(value) === toKind(type);
  const values = [...new Set(schema.enum?.filter(isOfType))];
  const keepsEnum = type === 'string' && values.length > 0 && !values.includes('');
  const keepsFormat = type === 'string' && schema.format === 'date-time';
  const undeclared = schema.required?.filter((name) => !Object.hasOwn(schema.properties ?? {}, name)) ?? [];
  // Leaving out an optional value does as well as null.
  const others = types.filter((other) => toKind(other) !== toKind(type) && (isRequired || other !== 'null'));
  const description = joinText([
    schema.description,
    !keepsEnum && values.length > 0 && `One of: ${values.map((value) => JSON.stringify(value)).join(', ')}.`,
    !keepsFormat && schema.format && `Format: ${schema.format}.`,
    'exclusiveMinimum' in schema && `Greater than ${schema.exclusiveMinimum}.`,
    'exclusiveMaximum' in schema && `Less than ${schema.exclusiveMaximum}.`,
    schema.uniqueItems && 'No duplicates.',
    undeclared.length > 0 && `Requires: ${undeclared.join(', ')}.`,
    describeOtherTypes(original, others),
  ]);
  const kept = [...(KEPT_KEYWORDS[String(type)] ?? []), keepsFormat && 'format', isOfType(schema.default) && 'default'];
  return {
    type,
    ...(description && { description }),
    ...(keepsEnum && { enum: values }),
    ...Object.fromEntries(Object.entries(schema).filter(([keyword]) => kept.includes(keyword))),
    ...(type === 'array' && { items: narrow(schema.items ?? {}, 'nested', false) }),
    ...(type === 'object' && narrowObject(schema, position)),
  };
}

/** `simplified` is a tool's arguments, made of the results of `simplifySchema`. */
export const toPortableSchema = (simplified: ManifestFields): ManifestFields => narrow(simplified, 'root', true);
