/** Recognizes JSON Schemas in a manifest, and converts the short form of `parameters` to JSON Schema. */
import { isMap, type ManifestFields } from './manifest-parser.ts';
import { isRequired } from './manifest-restrictions.ts';

const JSON_TYPES = ['object', 'array', 'string', 'number', 'integer', 'boolean', 'null'];
const TYPE_ALIASES = new Map(
  Object.entries({
    str: 'string',
    text: 'string',
    int: 'integer',
    float: 'number',
    bool: 'boolean',
    list: 'array',
    dict: 'object',
  }),
);

/** JSON Schema keywords whose value can be a schema or a type name, and so can look like a short-form parameter. */
const SCHEMA_KEYWORDS =
  /^(type|title|default|const|not|if|then|else|contains|contentSchema|(additional|unevaluated)\w+|items|x-.*)$/;

/** Keywords that nobody would name a parameter. */
const UNMISTAKABLE_KEYWORDS =
  /^(\$(schema|id|ref|defs|anchor|dynamicRef|comment)|(additional|pattern|unevaluated|min|max)Properties|propertyNames|prefixItems|dependent(Required|Schemas))$/;

/** A short-form parameter may itself be named `type` or `properties`, so those keys alone prove nothing. */
export function isJsonSchema(value: unknown): value is ManifestFields {
  if (!isMap(value)) return false;
  const isTypeName = (inner: unknown) => JSON_TYPES.includes(inner as string) || TYPE_ALIASES.has(inner as string);
  if (Object.entries(value).some(([key, inner]) => UNMISTAKABLE_KEYWORDS.test(key) && !isTypeName(inner))) return true;
  const isParameter = ([key, inner]: [string, unknown]) =>
    !SCHEMA_KEYWORDS.test(key) && JSON_TYPES.includes((isMap(inner) ? inner.type : inner) as string);
  if (!value.properties && Object.entries(value).some(isParameter)) return false;
  return (
    (value.type !== undefined && [value.type].flat().every((type) => JSON_TYPES.includes(type as string))) ||
    (isMap(value.properties) && Object.values(value.properties).every(isMap)) ||
    ['allOf', 'anyOf', 'oneOf', 'enum'].some((key) => Array.isArray(value[key]))
  );
}

/** Moves `required: true` on a property (draft 3 syntax, and a common mistake) into the parent's `required` list. */
export function hoistRequiredFlags(schema: ManifestFields): ManifestFields {
  const { properties, items, required, ...rest } = schema;
  const entries = Object.entries(isMap(properties) ? properties : {});
  const flagged = entries.filter(([, inner]) => isMap(inner) && inner.required === true).map(([name]) => name);
  const listed = typeof required === 'boolean' ? undefined : required;
  const convert = (inner: unknown) => (isMap(inner) ? hoistRequiredFlags(inner) : inner);
  const converted = Object.fromEntries(entries.map(([name, inner]) => [name, convert(inner)]));
  return {
    ...rest,
    properties: isMap(properties) ? converted : properties,
    items: convert(items),
    required: flagged.length > 0 ? [...new Set([listed ?? [], flagged].flat())] : listed,
  };
}

function toProperty(raw: unknown): ManifestFields {
  const { name: _, required, ...property } = isMap(raw) ? raw : ({ type: raw ?? undefined } as ManifestFields);
  if (typeof property.type === 'string')
    property.type = TYPE_ALIASES.get(property.type.toLowerCase()) ?? property.type.toLowerCase();
  // A string is a type if it names one (`id: string`), and a description otherwise (`id: The order's id`).
  if (typeof raw === 'string' && !JSON_TYPES.includes(property.type as string)) return { description: raw };
  return Array.isArray(required) ? { ...property, required } : property;
}

/** Converts `{id: {type: string, required: true}}` or `[{name: id, ...}]`. Returns undefined for anything else. */
export function shortFormToSchema(raw: unknown): ManifestFields | undefined {
  const isList = Array.isArray(raw) && raw.every((item) => isMap(item) && typeof item.name === 'string');
  if (!isList && !isMap(raw)) return undefined;
  const entries: [string, unknown][] = isList ? raw.map((item) => [item.name, item]) : Object.entries(raw);
  return {
    type: 'object',
    properties: Object.fromEntries(entries.map(([name, value]) => [name, hoistRequiredFlags(toProperty(value))])),
    required: entries.filter(([, value]) => isMap(value) && isRequired(value.required)).map(([name]) => name),
  };
}
