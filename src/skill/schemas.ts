/** Tells a manifest's JSON Schemas from its short forms and its prose. No schema is compiled or run on the host. */
import { type Fields, isMap } from './manifest-text.ts';

const TYPES = ['object', 'array', 'string', 'number', 'integer', 'boolean', 'null'];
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

/** In the short form a parameter may be called `type` or `properties`, and then its value is a description of it. */
export function isJsonSchema(value: unknown): value is Fields {
  if (!isMap(value)) return false;
  return (
    (value.type !== undefined && [value.type].flat().every((type) => TYPES.includes(type as string))) ||
    (isMap(value.properties) && Object.values(value.properties).every(isMap)) ||
    ['$schema', '$ref'].some((key) => typeof value[key] === 'string') ||
    ['allOf', 'anyOf', 'oneOf', 'enum'].some((key) => Array.isArray(value[key]))
  );
}

function toProperty(written: unknown): Fields {
  const { name: _, required, ...property } = isMap(written) ? written : ({ type: written ?? undefined } as Fields);
  if (typeof property.type === 'string')
    property.type = TYPE_ALIASES.get(property.type.toLowerCase()) ?? property.type.toLowerCase();
  // `id: The order's id` describes; `id: string` gives a type.
  if (typeof written === 'string' && !TYPES.includes(property.type as string)) return { description: written };
  return Array.isArray(required) ? { ...property, required } : property;
}

/** `{id: {type: string, required: true}}`, or a list of such maps that each have a `name`. Undefined if it is neither. */
export function fromShortForm(written: unknown): Fields | undefined {
  const isList = Array.isArray(written) && written.every((item) => isMap(item) && typeof item.name === 'string');
  const entries: [string, unknown][] | undefined = isList
    ? written.map((item) => [item.name, item])
    : isMap(written)
      ? Object.entries(written)
      : undefined;
  return (
    entries && {
      type: 'object',
      properties: Object.fromEntries(entries.map(([name, property]) => [name, toProperty(property)])),
      required: entries.filter(([, property]) => isMap(property) && isYes(property.required)).map(([name]) => name),
    }
  );
}

export const isYes = (value: unknown): boolean => /^(true|yes|on)$/i.test(String(value));
