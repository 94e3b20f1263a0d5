/**
 * The copy of a skill's schema that a model is shown. One keyword that a client dislikes can cost it all of its tools,
 * so the copy is built from what is known to be safe. It only informs: the input is checked against the real schema.
 */
import { type Fields, isMap } from '../skill/manifest-text.ts';
import { KB } from '../units.ts';
import { phrase, seen } from './text.ts';

const MOST_BYTES = 8 * KB;
/** Schemas, keywords and required names together. References can make a small schema lead to very many. */
const MOST_PARTS = 2000;
/** Each is tried in turn, until the copy is small enough. */
const DETAIL = [
  { depth: 6, words: 500 },
  { depth: 3, words: 100 },
  { depth: 1, words: 0 },
];
const TYPES: unknown[] = ['object', 'array', 'string', 'number', 'integer', 'boolean', 'null'];
const FORMATS: unknown[] = [
  'date-time',
  'date',
  'time',
  'duration',
  'email',
  'hostname',
  'ipv4',
  'ipv6',
  'uri',
  'uuid',
];
export const BRANCHES = ['anyOf', 'oneOf', 'allOf'];

const isShort = (text: string) => text.length <= 200 && seen(text) === text;
const isScalar = (value: unknown) => (typeof value === 'string' ? isShort(value) : Object(value) !== value);
const isCount = (value: unknown) => Number.isSafeInteger(value) && Number(value) >= 0;
const isListOf = (fits: (item: unknown) => boolean, value: unknown) =>
  Array.isArray(value) && value.length <= 200 && value.every(fits);
const isSetOf = (fits: (item: unknown) => boolean, value: unknown) =>
  isListOf(fits, value) && new Set(value as unknown[]).size === Object(value).length;
/** Anthropic refuses a tool that has any other name in its schema. */
const isName = (name: unknown) => typeof name === 'string' && name !== '__proto__' && /^[\w.-]{1,64}$/.test(name);
const isType = (value: unknown) => TYPES.includes(value);
const each = (keys: string[], fits: (value: unknown) => boolean) => keys.map((key) => [key, fits] as const);

/** The keywords that are copied as they are, if their value fits. */
const PLAIN = new Map<string, (value: unknown) => boolean>([
  ['type', (value) => isType(value) || (isSetOf(isType, value) && Object(value).length > 0)],
  ['enum', (value) => isSetOf(isScalar, value) && Object(value).length > 0],
  ['const', isScalar],
  ['default', (value) => isScalar(value) || isListOf(isScalar, value)],
  ['format', (value) => FORMATS.includes(value)],
  ...each(['uniqueItems', 'additionalProperties'], (value) => typeof value === 'boolean'),
  ...each(['minimum', 'maximum', 'exclusiveMinimum', 'exclusiveMaximum'], Number.isFinite),
  ...each(['minLength', 'maxLength', 'minItems', 'maxItems'], isCount),
]);

const TYPE_OF_KEYWORD = Object.entries({
  object: ['properties', 'required', 'additionalProperties'],
  array: ['items', 'minItems', 'maxItems', 'uniqueItems'],
  string: ['format', 'minLength', 'maxLength'],
  number: ['minimum', 'maximum', 'exclusiveMinimum', 'exclusiveMaximum'],
});
const ANY_TYPE = TYPES.filter((type) => type !== 'integer');

/** The types that a shown schema declares, or else those that its keywords imply, or else all. */
export function typesOf(shown: Fields): unknown[] {
  if (shown.type) return [shown.type].flat();
  const values = 'const' in shown ? [shown.const] : (shown.enum as unknown[] | undefined);
  const { anyOf, allOf = [] } = shown as Record<string, Fields[] | undefined>;
  const candidates = [
    values?.map((value) => (value === null ? 'null' : typeof value)),
    ...allOf.map(typesOf),
    anyOf?.flatMap(typesOf),
    TYPE_OF_KEYWORD.filter(([, keywords]) => keywords.some((key) => key in shown)).map(([type]) => type),
  ].map((types) => [...new Set(types)]);
  return candidates.find((types) => types.length > 0 && types.length < ANY_TYPE.length) ?? ANY_TYPE;
}

/** Some clients refuse a property that has no type, and others send its value as text. */
export function withType(shown: Fields): Fields {
  const types = typesOf(shown);
  const type = shown.type ?? (types.length === 1 ? types[0] : [...types]);
  return { type, ...(types.includes('array') && { items: {} }), ...shown };
}

/** Clients differ on references, and none may be sent to fetch one. Those into the schema itself are written out. */
function followed(root: Fields, written: unknown): Fields {
  let schema = isMap(written) ? written : {};
  for (let hops = 0; hops < 4 && typeof schema.$ref === 'string'; hops++) {
    const { $ref, ...rest } = schema;
    const [start, ...keys] = $ref.split('/', 16);
    const target = keys.reduce<unknown>((node, key) => Object(node)[key], start === '#' ? root : undefined);
    schema = { ...(isMap(target) && target), ...rest };
  }
  return schema;
}

/** Undefined if it is too large. */
function copy(root: Fields, { depth, words }: (typeof DETAIL)[number]): Fields | undefined {
  let parts = 0;
  function visit(written: unknown, level: number): Fields {
    if (++parts > MOST_PARTS) return {};
    const schema = followed(root, written);
    const required: unknown[] = Array.isArray(schema.required) ? schema.required : [];
    parts += Object.keys(schema).length + required.length;
    const { description, pattern, properties, items, prefixItems, additionalProperties, patternProperties } = schema;
    const shown = Object.fromEntries(Object.entries(schema).filter(([key, value]) => PLAIN.get(key)?.(value)));
    // A pattern is code: a client that checks it could hang, or fail to compile it.
    const about = [description, typeof pattern === 'string' && `Pattern: ${pattern}`]
      .flatMap((part) => (typeof part === 'string' && words > 0 ? phrase(part, words) : []))
      .join(' ');
    if (about) shown.description = about;
    // OpenAI refuses an array that does not say what it holds.
    if ([shown.type].flat().includes('array')) shown.items = {};
    if (level === depth || patternProperties) delete shown.additionalProperties;
    if (level === depth) return shown;

    const inner = (below: unknown) => visit(below, level + 1);
    if (isMap(properties)) {
      const all = Object.entries(properties).map(([name, below]) => [name, withType(inner(below))] as const);
      shown.properties = Object.fromEntries(all.filter(([name]) => isName(name)));
      const others = all.filter(([name]) => !isName(name));
      if (others.length > 0) {
        const told = others.map(([name, below]) => [name, { ...below, required: required.includes(name) }]);
        shown.description =
          `${about} Further properties: ${phrase(JSON.stringify(Object.fromEntries(told)), 2000)}`.trim();
        delete shown.additionalProperties;
      }
    }
    if (required.some(isName)) shown.required = [...new Set(required.filter(isName))];
    if (isMap(items) && !prefixItems) shown.items = inner(items);
    if (isMap(additionalProperties) && !patternProperties) shown.additionalProperties = inner(additionalProperties);
    for (const key of BRANCHES) {
      const branches = schema[key];
      // Branches that have lost a keyword may overlap, which `oneOf` would refuse.
      if (Array.isArray(branches) && branches.length > 0) shown[key === 'allOf' ? key : 'anyOf'] = branches.map(inner);
    }
    return shown;
  }
  const shown = visit(root, 0);
  return parts <= MOST_PARTS && Buffer.byteLength(JSON.stringify(shown)) <= MOST_BYTES ? shown : undefined;
}

export function shownSchema(parameters: object): Fields {
  const root = parameters as Fields;
  for (const detail of DETAIL) {
    const shown = copy(root, detail);
    if (shown) return shown;
  }
  const { type } = followed(root, root);
  const description = "Its schema is too large to show. Read the skill's manifest with read_skill.";
  return { ...(type === 'object' && { type }), description };
}
