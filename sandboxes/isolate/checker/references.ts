/** Resolves a schema's local references, and rewrites those that ajv cannot compile. */
export type Schema = Record<string, unknown>;

export const isSchema = (value: unknown): value is Schema =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

/** Their values are data, however much they look like schemas. */
const DATA_KEYWORDS = ['const', 'enum', 'default', 'examples'];
/** Their values map names to schemas. */
const MAP_KEYWORDS = ['properties', 'patternProperties', '$defs', 'definitions', 'dependentSchemas', 'dependencies'];

/** Maps each subschema to the schema that `#` means in it: the nearest one with an `$id`, or else the root. */
export function mapResources(root: Schema): Map<Schema, Schema> {
  const resources = new Map([[root, root]]);
  for (const [schema, resource] of resources)
    for (const [key, value] of Object.entries(schema)) {
      if (DATA_KEYWORDS.includes(key)) continue;
      const inner = MAP_KEYWORDS.includes(key) && isSchema(value) ? Object.values(value) : [value].flat();
      for (const each of inner.filter(isSchema))
        resources.set(each, typeof each.$id === 'string' && /^[^#]/.test(each.$id) ? each : resource);
    }
  return resources;
}

/** ajv recurses forever on a `$ref` beside an `$id`. In `allOf`, the reference means the same. */
export function separateRefsFromIds(root: Schema): void {
  for (const schema of mapResources(root).keys()) {
    if (typeof schema.$id !== 'string' || typeof schema.$ref !== 'string') continue;
    schema.allOf = [schema.allOf ?? [], { $ref: schema.$ref }].flat();
    delete schema.$ref;
  }
}

/** Returns undefined unless the reference is a JSON Pointer into `resource`. */
export function resolveRef(resource: Schema | undefined, reference: unknown): unknown {
  if (typeof reference !== 'string' || !/^#(\/|$)/.test(reference)) return undefined;
  const keys = reference
    .split('/')
    .slice(1)
    .map((key) => decodeURIComponent(key).replaceAll('~1', '/').replaceAll('~0', '~'));
  return keys.reduce<unknown>((node, key) => Object(node)[key], resource);
}
