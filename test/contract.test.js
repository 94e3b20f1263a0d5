/**
 * Checks the built product against the public names in contract.txt. To add new names to that file:
 * UPDATE_CONTRACT=1 npm test -- test/contract.test.js
 */
import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { commands } from './contract/commands.js';
import { library } from './contract/library.js';
import { formatListing, parseListing, requireSame, union } from './contract/listing.js';
import { mcpTools, routes } from './contract/servers.js';
import { policyKeys, variables } from './contract/settings.js';
import { types } from './contract/types.js';

const PATH = join(import.meta.dirname, 'contract.txt');
/** Each gives pairs of an owner and one of its names. */
const READERS = {
  Library: library,
  Types: types,
  Commands: commands,
  Routes: routes,
  'MCP tools': mcpTools,
  'Policy keys': policyKeys,
  'Environment variables': variables,
};
const listing = parseListing(readFileSync(PATH, 'utf8'));

for (const [section, read] of Object.entries(READERS)) {
  test(`${section}: the product has every released name, and no name that is not listed`, async () => {
    const found = await read();
    assert.ok(found.length > 0);
    if (process.env.UPDATE_CONTRACT) {
      listing[section] = union(listing[section] ?? [], found);
      writeFileSync(PATH, formatListing(listing));
    }
    requireSame(listing[section] ?? [], found);
  });
}

test('every section of the listing is read from the product', () => {
  assert.deepEqual(Object.keys(listing).sort(), Object.keys(READERS).sort());
});

test('a removal and an addition both fail, and each says what to do', () => {
  const [kept, other] = ['--json', '--raw'].map((flag) => ['sandbox exec', flag]);
  assert.throws(() => requireSame([kept, other], [kept]), /Released names must keep working.*sandbox exec: --raw/s);
  assert.throws(() => requireSame([kept], [kept, other]), /UPDATE_CONTRACT=1 npm test.*sandbox exec: --raw/s);
  assert.throws(() => requireSame(union([kept, other], [kept]), [kept]), /Released names must keep working/);
});
