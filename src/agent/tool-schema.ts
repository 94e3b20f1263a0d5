/**
 * Simplifies a skill's input schema before a model sees it. A client that rejects one keyword may drop all of its
 * tools, so only keywords known to be safe are copied. The input is still validated against the original schema.
 */
import { isMap, type ManifestFields } from '../skill/manifest-parser.ts';
import { KB } from '../units.ts';
import { stripInvisible, toSingleLine } from './sanitize.ts';

const MAX_SCHEMA_BYTES = 8 * KB;
/** The maximum number of subschemas, keywords and required names. `$ref` can expand a small schema enormously. */
const MAX_PARTS = 2000;
/** Tried in order until the copy is small enough. */
const DETAIL_LEVELS = [
  { depth: 6, maxDescription: 500 },
  { depth: 3, maxDescription: 100 },
  { depth: 1, maxDescription: 0 },
];
/** Below a level's depth, items and branches are still copied. Without them, a tool would state a wrong type. */
const EXTRA_TYPE_DEPTH = 4;
const TYPES: unknown[] = ['object', 'array', 'string', 'number', 'integer', 'boolean', 'null'];
const FORMATS: unknown[] = 'date-time date time duration email hostname ipv4 ipv6 uri uuid'.split(' ');
export const BRANCH_KEYWORDS = ['anyOf', 'oneOf', 'allOf'];

const isShort = (text: string) => text.length <= 200 && stripInvisible(text) === text;
const isScalar = (value: unknown) => (typeof value === 'string' ? isShort(value) : Object(value) !== value);
const isCount = (value: unknown) => Number.isSafeInteger(value) && Number(value) >= 0;
const isListOf = (isValid: (item: unknown) => boolean, value: unknown) =>
  Array.isArray(value) && value.length <= 200 && value.every(isValid);
const isSetOf = (isValid: (item: unknown) => boolean, value: unknown) =>
  isListOf(isValid, value) && new Set(value as unknown[]).size === Object(value).length;
/** Anthropic's API rejects a tool whose schema has any other property name. */
const isPropertyName = (name: unknown) =>
  typeof name === 'string' && name !== '__proto__' && /^[\w.-]{1,64}$/.test(name);
const isType = (value: unknown) => TYPES.includes(value);
const each = (keys: string[], isValid: (value: unknown) => boolean) => keys.map((key) => [key, isValid] as const);

/** The keywords that are copied unchanged, each with the check that its value must pass. */
const COPIED_KEYWORDS = new Map<string, (value: unknown) => boolean>([
  ['type', (value) => isType(value) || (isSetOf(isType, value) && Object(value).length > 0)],
  ['enum', (value) => isSetOf(isScalar, value) && Object(value).length > 0],
  ['const', isScalar],
  ['default', (value) => isScalar(value) || isListOf(isScalar, value)],
  ['format', (value) => FORMATS.includes(value)],
  ...each(['uniqueItems', 'additionalProperties'], (value) => typeof value === 'boolean'),
  ...each(['minimum', 'maximum', 'exclusiveMinimum', 'exclusiveMaximum'], Number.isFinite),
  ...each(['minLength', 'maxLength', 'minItems', 'maxItems'], isCount),
]);

const KEYWORDS_BY_TYPE = Object.entries({
  object: ['properties', 'required', 'additionalProperties'],
  array: ['items', 'minItems', 'maxItems', 'uniqueItems'],
  string: ['format', 'minLength', 'maxLength'],
  number: ['minimum', 'maximum', 'exclusiveMinimum', 'exclusiveMaximum'],
});
const ANY_TYPE = TYPES.filter((type) => type !== 'integer');

/** Returns the types that a simplified schema declares, or else those that its keywords imply, or else all types. */
export function inferTypes(simplified: ManifestFields): unknown[] {
  if (simplified.type) return [simplified.type].flat();
  const values = 'const' in simplified ? [simplified.const] : (simplified.enum as unknown[] | undefined);
  const { anyOf, allOf = [] } = simplified as Record<string, ManifestFields[] | undefined>;
  const candidates = [
    values?.map((value) => (value === null ? 'null' : typeof value)),
    ...allOf.map(inferTypes),
    anyOf?.flatMap(inferTypes),
    KEYWORDS_BY_TYPE.filter(([, keywords]) => keywords.some((key) => key in simplified)).map(([type]) => type),
  ].map((types) => [...new Set(types)]);
  return candidates.find((types) => types.length > 0 && types.length < ANY_TYPE.length) ?? ANY_TYPE;
}

/** Adds an explicit `type`. Some clients reject a property without one, and others send its value as a string. */
export function withType(simplified: ManifestFields): ManifestFields {
  const types = inferTypes(simplified);
  const type = simplified.type ?? (types.length === 1 ? types[0] : [...types]);
  return { type, ...(types.includes('array') && { items: {} }), ...simplified };
}

/** Inlines local `$ref`s and drops the others: clients support them unevenly, and must not be made to fetch a URL. */
function resolveRefs(root: ManifestFields, original: unknown): ManifestFields {
  let schema = isMap(original) ? original : {};
  for (let hops = 0; hops < 4 && typeof schema.$ref === 'string'; hops++) {
    const { $ref, ...rest } = schema;
    const [start, ...keys] = $ref.split('/', 16);
    const target = keys.reduce<unknown>((node, key) => Object(node)[key], start === '#' ? root : undefined);
    schema = { ...(isMap(target) && target), ...rest };
  }
  return schema;
}

/** Returns undefined if the copy is too large at this level of detail. */
function copySchema(
  root: ManifestFields,
  { depth, maxDescription }: (typeof DETAIL_LEVELS)[number],
): ManifestFields | undefined {
  let parts = 0;
  function visit(original: unknown, level: number): ManifestFields {
    if (++parts > MAX_PARTS) return {};
    const schema = resolveRefs(root, original);
    const required: unknown[] = Array.isArray(schema.required) ? schema.required : [];
    parts += Object.keys(schema).length + required.length;
    const { description, pattern, properties, items, prefixItems, additionalProperties, patternProperties } = schema;
    const simplified = Object.fromEntries(
      Object.entries(schema).filter(([key, value]) => COPIED_KEYWORDS.get(key)?.(value)),
    );
    // A pattern goes into the description, because a client that compiled the regular expression could fail or hang.
    const summary = [description, typeof pattern === 'string' && `Pattern: ${pattern}`]
      .flatMap((part) => (typeof part === 'string' && maxDescription > 0 ? toSingleLine(part, maxDescription) : []))
      .join(' ');
    if (summary) simplified.description = summary;
    // OpenAI's API rejects an array schema without `items`.
    if ([simplified.type].flat().includes('array')) simplified.items = {};
    if (level >= depth || patternProperties) delete simplified.additionalProperties;
    if (level === depth + EXTRA_TYPE_DEPTH) return simplified;

    const visitChild = (child: unknown) => visit(child, level + 1);
    // A tuple becomes an array of any of its items' types.
    const [item, ...moreItems] = [prefixItems, items].flat().filter(isMap);
    if (item) simplified.items = visitChild(moreItems.length > 0 ? { anyOf: [item, ...moreItems] } : item);
    for (const key of BRANCH_KEYWORDS) {
      const branches = schema[key];
      // `oneOf` becomes `anyOf`, because branches that have lost a keyword may now overlap.
      if (Array.isArray(branches) && branches.length > 0)
        simplified[key === 'allOf' ? key : 'anyOf'] = branches.map(visitChild);
    }
    if (level >= depth) return simplified;

    if (isMap(properties)) {
      const all = Object.entries(properties).map(([name, child]) => [name, withType(visitChild(child))] as const);
      simplified.properties = Object.fromEntries(all.filter(([name]) => isPropertyName(name)));
      const others = all.filter(([name]) => !isPropertyName(name));
      if (others.length > 0) {
        const described = others.map(([name, child]) => [name, { ...child, required: required.includes(name) }]);
        simplified.description =
          `${summary} Further properties: ${toSingleLine(JSON.stringify(Object.fromEntries(described)), 2000)}`.trim();
        delete simplified.additionalProperties;
      }
    }
    if (required.some(isPropertyName)) simplified.required = [...new Set(required.filter(isPropertyName))];
    if (isMap(additionalProperties) && !patternProperties)
      simplified.additionalProperties = visitChild(additionalProperties);
    return simplified;
  }
  const simplified = visit(root, 0);
  return parts <= MAX_PARTS && Buffer.byteLength(JSON.stringify(simplified)) <= MAX_SCHEMA_BYTES
    ? simplified
    : undefined;
}

export function simplifySchema(parameters: object): ManifestFields {
  const root = parameters as ManifestFields;
  for (const detail of DETAIL_LEVELS) {
    const simplified = copySchema(root, detail);
    if (simplified) return simplified;
  }
  const { type } = resolveRefs(root, root);
  const description = "Its schema is too large to show. Read the skill's manifest with read_skill.";
  return { ...(type === 'object' && { type }), description };
}
