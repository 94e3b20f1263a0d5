/** Modifies a schema to reject undeclared properties, unless the schema itself says how to treat them. */
export type Schema = Record<string, unknown>;

const isSchema = (value: unknown): value is Schema =>
  typeof value === 'object' && value !== null && !Array.isArray(value);
const schemasIn = (value: unknown) => [value].flat().filter(isSchema);
const valuesOf = (map: unknown) => (isSchema(map) ? Object.values(map).filter(isSchema) : []);

function resolveRef(root: Schema, reference: unknown): unknown {
  if (typeof reference !== 'string' || !/^#(\/|$)/.test(reference)) return undefined;
  const keys = reference
    .split('/')
    .slice(1)
    .map((key) => decodeURIComponent(key).replaceAll('~1', '/').replaceAll('~0', '~'));
  return keys.reduce<unknown>((node, key) => Object(node)[key], root);
}

/** Returns `schemas` and every subschema that applies to the same value, such as the branches of `anyOf`. */
function withBranches(root: Schema, schemas: Schema[]): Schema[] {
  const all = new Set(schemas);
  for (const schema of all) {
    const branches = [
      schema.allOf,
      schema.anyOf,
      schema.oneOf,
      schema.then,
      schema.else,
      resolveRef(root, schema.$ref),
    ].flatMap(schemasIn);
    for (const branch of [...branches, ...valuesOf(schema.dependentSchemas), ...valuesOf(schema.dependencies)])
      all.add(branch);
  }
  return [...all];
}

const namesIn = (group: Schema[], key: string) =>
  group.flatMap((schema) => (isSchema(schema[key]) ? Object.keys(schema[key]) : []));

export function rejectUndeclaredProperties(root: Schema): void {
  /** Maps each schema to all the schemas that apply to the same value. */
  const groups = new Map<Schema, Schema[]>();
  const visit = (schemas: Schema[]) => {
    const unvisited = schemas.filter((schema) => !groups.has(schema));
    if (unvisited.length === 0) return;
    const group = withBranches(root, schemas);
    for (const schema of unvisited) groups.set(schema, group);
    for (const name of new Set(namesIn(group, 'properties')))
      visit(group.flatMap((schema) => schemasIn(Object(schema.properties)[name])));
    visit(group.flatMap(({ items }) => (isSchema(items) ? [items] : [])));
    for (const { items, prefixItems, additionalProperties, patternProperties } of group) {
      for (const inner of [
        ...[items, prefixItems, additionalProperties].flatMap(schemasIn),
        ...valuesOf(patternProperties),
      ])
        visit([inner]);
    }
  };
  visit([root]);

  const isOpen = (schema: Schema) =>
    'additionalProperties' in schema ||
    'unevaluatedProperties' in schema ||
    '$dynamicRef' in schema ||
    ('$ref' in schema && !resolveRef(root, schema.$ref));
  const toClose = [...groups].filter(
    ([, group]) => group.some(({ properties }) => isSchema(properties)) && !group.some(isOpen),
  );
  for (const [schema, group] of toClose) {
    const accept = (names: string[]) => Object.fromEntries(names.map((name) => [name, true]));
    const required = group.flatMap(({ required }) => (Array.isArray(required) ? required : []));
    schema.properties = { ...accept([...namesIn(group, 'properties'), ...required]), ...Object(schema.properties) };
    schema.patternProperties = { ...accept(namesIn(group, 'patternProperties')), ...Object(schema.patternProperties) };
    schema.additionalProperties = false;
  }
}
