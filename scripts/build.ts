/** Builds `dist/`: the library, the CLI, and what runs in a worker. */
import { readdirSync, writeFileSync } from 'node:fs';
import { basename, dirname, resolve } from 'node:path';
import { type BuildOptions, build, type Plugin } from 'esbuild';
import { MODULES } from '../sandboxes/isolate/guest/provided.ts';

const GUEST = resolve('sandboxes/isolate/guest');
const WORKER = 'sandboxes/isolate/worker';
/** Bundled CommonJS packages expect a `require` for Node's own modules. */
const REQUIRE = "const require = process.getBuiltinModule('node:module').createRequire(import.meta.url);";

/** A unit of the guest's library refers to the core and to other units by name, so that each exists once. */
const separateUnits: Plugin = {
  name: 'separate-units',
  setup({ onResolve }) {
    onResolve({ filter: /^\..*\.ts$/ }, ({ path, resolveDir, kind }) => {
      const file = resolve(resolveDir, path);
      if (kind === 'entry-point') return undefined;
      if (file === `${GUEST}/core/api.ts`) return { path: 'unit:core', external: true };
      if (dirname(file) === `${GUEST}/core`) return { errors: [{ text: 'A unit reaches the core through api.ts.' }] };
      return dirname(file) === `${GUEST}/lib` ? { path: `unit:${basename(file, '.ts')}`, external: true } : undefined;
    });
  },
};

const onNode: BuildOptions = { platform: 'node', format: 'esm', target: 'node24' };
const inIsolate: BuildOptions = { platform: 'browser', target: 'node24', external: Object.keys(MODULES).flatMap((name) => [name, `node:${name}`]) };

/** A script whose value is one export of `file`, and which leaves no global behind. */
const expression = (file: string, name: string, outfile: string): BuildOptions => ({
  ...inIsolate,
  entryPoints: [file],
  outfile,
  format: 'iife',
  globalName: 'bundle',
  banner: { js: '(() => {\n"use strict";' },
  footer: { js: `return bundle.${name};\n})()` },
});

const units = readdirSync(`${GUEST}/lib`).filter((name) => name.endsWith('.ts'));
const bundles: BuildOptions[] = [
  { ...onNode, entryPoints: ['src/index.ts'], outfile: 'dist/index.js', packages: 'external' },
  { ...onNode, entryPoints: { cli: 'src/cli/main.ts' }, outdir: 'dist', splitting: true, chunkNames: 'cli-[name]-[hash]', banner: { js: REQUIRE } },
  { ...onNode, entryPoints: [`${WORKER}/main.ts`, `${WORKER}/orphan-watch.ts`], outdir: 'dist/worker' },
  { ...onNode, entryPoints: [`${WORKER}/parsers.ts`], outfile: 'dist/worker/parsers.cjs', format: 'cjs', conditions: [] },
  expression(`${GUEST}/core/boot.ts`, 'boot', 'dist/worker/guest.js'),
  expression('sandboxes/isolate/checker/check.ts', 'check', 'dist/worker/checker.js'),
  { ...inIsolate, entryPoints: units.map((name) => `${GUEST}/lib/${name}`), outdir: 'dist/worker/lib', format: 'cjs', plugins: [separateUnits] },
];

await Promise.all(bundles.map((options) => build({ bundle: true, metafile: true, logLevel: 'warning', ...options })));

// An ES module may import any name that Node's module has. One that the isolate lacks fails when it is used.
const names = Object.keys(MODULES).map((name) => [`node:${name}`, Object.keys(Object(process.getBuiltinModule(name)))]);
writeFileSync('dist/worker/node-exports.json', JSON.stringify(Object.fromEntries(names)));
writeFileSync('dist/worker/package.json', '{ "type": "module" }\n');
