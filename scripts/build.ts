/** Builds `dist/` and the policy's JSON Schema. */
import { existsSync, mkdtempSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { policyJsonSchema } from '../src/policy/schema.ts';
import { bundleAll } from './build/bundles.ts';
import { bundleConsole } from './build/console.ts';
import { writeContainerContext } from './build/container.ts';
import { emitDeclarations } from './build/declarations.ts';
import { libraryEntry } from './build/library-entry.ts';
import { collectLicences } from './build/licences.ts';
import { readNodeNames } from './build/node-names.ts';
import { findUnsupportedNames } from './build/unsupported-names.ts';

const json = (value: unknown): string => `${JSON.stringify(value, null, 2)}\n`;

async function buildInto(dir: string): Promise<void> {
  const [bundles, consoleBundles] = await Promise.all([
    bundleAll(dir),
    bundleConsole(join(dir, 'console')),
    emitDeclarations(join(dir, 'types')),
  ]);
  const outputs = Object.values({ ...bundles, ...consoleBundles });
  const publicNames = outputs.flatMap(({ entryPoint, exports }) => (entryPoint === 'src/index.ts' ? exports : []));
  const namesInNode = readNodeNames();
  // An ES module may import any name that Node's module has. One that the isolate lacks fails when it is used.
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

// Built aside and swapped in: nothing stale survives, and a build that fails leaves the last one as it was.
const staging = mkdtempSync('.build-');
try {
  await buildInto(join(staging, 'new'));
  if (existsSync('dist')) renameSync('dist', join(staging, 'old'));
  renameSync(join(staging, 'new'), 'dist');
} finally {
  rmSync(staging, { recursive: true, force: true });
}
writeFileSync('policies/policy.schema.json', json(policyJsonSchema()));
