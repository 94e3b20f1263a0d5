/** Lists the policy keys (from the JSON Schema) and the environment variables (from the source). */
import { globSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import schema from '../../policies/policy.schema.json' with { type: 'json' };
import { ROOT } from '../support/sandbox.js';

function* keysOf(path, node) {
  const { properties = {}, items, additionalProperties, allOf = [], anyOf = [], oneOf = [], $ref } = node;
  if ($ref)
    yield* keysOf(
      path,
      $ref
        .split('/')
        .slice(1)
        .reduce((above, key) => above[key], schema),
    );
  for (const value of node.enum ?? ('const' in node ? [node.const] : [])) yield [path, JSON.stringify(value)];
  for (const [key, below] of Object.entries(properties)) {
    yield [path, key];
    yield* keysOf(`${path}.${key}`, below);
  }
  if (items) yield* keysOf(`${path}[]`, items);
  if (typeof additionalProperties === 'object') yield* keysOf(`${path}.*`, additionalProperties);
  for (const branch of [...allOf, ...anyOf, ...oneOf]) yield* keysOf(path, branch);
}

export function policyKeys() {
  const presets = readdirSync(join(ROOT, 'policies')).flatMap((file) => /^(.*)\.yaml$/.exec(file)?.[1] ?? []);
  return [...presets.map((name) => ['presets', name]), ...keysOf('policy', schema)];
}

export const variables = () =>
  globSync('{bin,src,sandboxes}/**/*.{ts,js,cjs,py,sh}', { cwd: ROOT }).flatMap((file) =>
    Array.from(
      readFileSync(join(ROOT, file), 'utf8').matchAll(/\b(SANDBOX|DOCKER|XDG)_[A-Z_]+\b/g),
      ([name, family]) => [family === 'SANDBOX' ? 'own' : 'followed', name],
    ),
  );
