/** Tells a manifest's JSON Schemas from its short forms and its prose. No schema is compiled or run on the host. */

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

/** The keywords whose value may be a schema, or the name of a type. */
const SCHEMA_KEYWORDS =
  /^(type|title|default|const|not|if|then|else|contains|propertyNames|(additional|unevaluated)\w+|items)$/;

/** In the short form a parameter may be called `type` or `properties`, and then its value is a description of it. */
export function isJsonSchema(value: unknown): value is ManifestFields {
  if (!isMap(value)) return false;
  const isParameter = ([key, inner]: [string, unknown]) =>
    !SCHEMA_KEYWORDS.test(key) && JSON_TYPES.includes((isMap(inner) ? inner.type : inner) as string);
  if (!value.properties && Object.entries(value).some(isParameter)) return false;
  return (
    (value.type !== undefined && [value.type].flat().every((type) => JSON_TYPES.includes(type as string))) ||
    (isMap(value.properties) && Object.values(value.properties).every(isMap)) ||
    ['$schema', '$ref'].some((key) => typeof value[key] === 'string') ||
    ['allOf', 'anyOf', 'oneOf', 'enum'].some((key) => Array.isArray(value[key]))
  );
}

/** `required: true` on a property is an old spelling, and a common slip, with one meaning. */
export function hoistRequiredFlags(schema: ManifestFields): ManifestFields {
  const { properties, items, required, ...rest } = schema;
  const entries = Object.entries(isMap(properties) ? properties : {});
  const flagged = entries.filter(([, inner]) => isMap(inner) && inner.required === true).map(([name]) => name);
  const listed = typeof required === 'boolean' ? undefined : required;
  const convert = (inner: unknown) => (isMap(inner) ? hoistRequiredFlags(inner) : inner);
  return {
    ...rest,
    properties: isMap(properties)
      ? Object.fromEntries(entries.map(([name, inner]) => [name, convert(inner)]))
      : properties,
    items: convert(items),
    required: flagged.length > 0 ? [...new Set([listed ?? [], flagged].flat())] : listed,
  };
}

function toProperty(raw: unknown): ManifestFields {
  const { name: _, required, ...property } = isMap(raw) ? raw : ({ type: raw ?? undefined } as ManifestFields);
  if (typeof property.type === 'string')
    property.type = TYPE_ALIASES.get(property.type.toLowerCase()) ?? property.type.toLowerCase();
  // `id: The order's id` describes; `id: string` gives a type.
  if (typeof raw === 'string' && !JSON_TYPES.includes(property.type as string)) return { description: raw };
  return Array.isArray(required) ? { ...property, required } : property;
}

/** `{id: {type: string, required: true}}`, or a list of such maps that each have a `name`. Undefined if it is neither. */
export function shortFormToSchema(raw: unknown): ManifestFields | undefined {
  const isList = Array.isArray(raw) && raw.every((item) => isMap(item) && typeof item.name === 'string');
  const entries: [string, unknown][] | undefined = isList
    ? raw.map((item) => [item.name, item])
    : isMap(raw)
      ? Object.entries(raw)
      : undefined;
  return (
    entries && {
      type: 'object',
      properties: Object.fromEntries(
        entries.map(([name, property]) => [name, hoistRequiredFlags(toProperty(property))]),
      ),
      required: entries
        .filter(([, property]) => isMap(property) && isRequired(property.required))
        .map(([name]) => name),
    }
  );
}
