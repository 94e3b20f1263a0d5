/** Modifies a schema to reject undeclared properties, unless the schema itself says how to treat them. */
import { isSchema, mapResources, resolveRef, type Schema } from './references.ts';

const schemasIn = (value: unknown) => [value].flat().filter(isSchema);
const valuesOf = (map: unknown) => (isSchema(map) ? Object.values(map).filter(isSchema) : []);

/** Returns `schemas` and every subschema that applies to the same value, such as the branches of `anyOf`. */
function withBranches(resources: Map<Schema, Schema>, schemas: Schema[]): Schema[] {
  const all = new Set(schemas);
  for (const schema of all) {
    const branches = [
      schema.allOf,
      schema.anyOf,
      schema.oneOf,
      schema.then,
      schema.else,
      resolveRef(resources.get(schema), schema.$ref),
    ].flatMap(schemasIn);
    for (const branch of [...branches, ...valuesOf(schema.dependentSchemas), ...valuesOf(schema.dependencies)])
      all.add(branch);
  }
  return [...all];
}

const namesIn = (group: Schema[], key: string) =>
  group.flatMap((schema) => (isSchema(schema[key]) ? Object.keys(schema[key]) : []));

export function rejectUndeclaredProperties(root: Schema): void {
  const resources = mapResources(root);
  /** Maps each schema to all the schemas that apply to the same value. */
  const groups = new Map<Schema, Schema[]>();
  const visit = (schemas: Schema[]) => {
    const unvisited = schemas.filter((schema) => !groups.has(schema));
    if (unvisited.length === 0) return;
    const group = withBranches(resources, schemas);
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
    ('$ref' in schema && !resolveRef(resources.get(schema), schema.$ref));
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
