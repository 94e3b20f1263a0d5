/** Builds `dist/` and the policy's JSON Schema. */
import { execFile } from 'node:child_process';
import { existsSync, mkdtempSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join, resolve } from 'node:path';
import { promisify } from 'node:util';
import { policyJsonSchema } from '../src/policy/schema.ts';
import { bundleAll } from './build/bundles.ts';
import { writeContainerContext } from './build/container.ts';
import { libraryEntry } from './build/library-entry.ts';
import { collectLicences } from './build/licences.ts';
import { readNodeNames } from './build/node-names.ts';
import { findUnsupportedNames } from './build/unsupported-names.ts';

/** Only emits the public API's types. `npm run typecheck` checks them. */
const EMIT_DECLARATIONS = ['node_modules/typescript/bin/tsc', '--project', 'tsconfig.types.json'];
const json = (value: unknown): string => `${JSON.stringify(value, null, 2)}\n`;

async function buildInto(dir: string): Promise<void> {
  const [bundles] = await Promise.all([
    bundleAll(dir),
    promisify(execFile)(process.execPath, [...EMIT_DECLARATIONS, '--outDir', join(dir, 'types')]),
  ]);
  const outputs = Object.values(bundles);
  const publicNames = Object.keys(createRequire(import.meta.url)(resolve(dir, 'library.cjs')));
  const namesInNode = readNodeNames();
  // An ES module can import every name that Node exports. Those that the isolate lacks throw when they are used.
  const importable = Object.entries(namesInNode.modules).map(([module, names]) => [`node:${module}`, names]);
  const files = {
    'index.js': libraryEntry(publicNames),
    'THIRD-PARTY-LICENSES.txt': collectLicences(outputs.flatMap(({ inputs }) => Object.keys(inputs))),
    'jail/package.json': json({ type: 'commonjs' }),
    'worker/unsupported-names.json': JSON.stringify(findUnsupportedNames(join(dir, 'worker/lib'), namesInNode)),
    'worker/node-exports.json': JSON.stringify(Object.fromEntries(importable)),
  };
  for (const [name, text] of Object.entries(files)) writeFileSync(join(dir, name), text);
  writeContainerContext(join(dir, 'container'));
}

// Builds into a temporary directory and then swaps it in, so no stale file survives and a failed build changes nothing.
const staging = mkdtempSync('.build-');
try {
  await buildInto(join(staging, 'new'));
  if (existsSync('dist')) renameSync('dist', join(staging, 'old'));
  renameSync(join(staging, 'new'), 'dist');
} finally {
  rmSync(staging, { recursive: true, force: true });
}
writeFileSync('policies/policy.schema.json', json(policyJsonSchema()));
