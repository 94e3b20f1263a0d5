/** Bundles the library, the CLI, the web console, and the code that runs in jailed processes, isolates and containers. */
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { basename, dirname, resolve } from 'node:path';
import { type BuildOptions, build, type Metafile, type Plugin } from 'esbuild';
import { MODULES } from '../../sandboxes/isolate/guest/provided.ts';

const GUEST = resolve('sandboxes/isolate/guest');
const WORKER = 'sandboxes/isolate/worker';
const READER = 'src/review/static/reader';

/** Keeps the guest's core and its library modules out of each other's bundles, so that each exists only once. */
const separateLibModules: Plugin = {
  name: 'separate-lib-modules',
  setup({ onResolve }) {
    onResolve({ filter: /^\..*\.ts$/ }, ({ path, resolveDir, kind }) => {
      const file = resolve(resolveDir, path);
      if (kind === 'entry-point') return undefined;
      if (file === `${GUEST}/core/api.ts`) return { path: 'lib:core', external: true };
      if (dirname(file) === `${GUEST}/core`) return { errors: [{ text: 'Import the core through api.ts.' }] };
      return dirname(file) === `${GUEST}/lib` ? { path: `lib:${basename(file, '.ts')}`, external: true } : undefined;
    });
  },
};

/** Makes the packages that are bundled into the guest use the isolate's versions of Node's modules. */
const providedModules: Plugin = {
  name: 'provided-modules',
  setup({ onResolve }) {
    // A trailing slash asks for npm's copy of a module. npm's `process` would run a stream's `nextTick` callbacks as
    // timers.
    const filter = new RegExp(`^(node:)?(${Object.keys(MODULES).join('|')})/?$`);
    onResolve({ filter }, ({ path }) => ({ path, external: true }));
  },
};

/**
 * esbuild's export helper loops with `for...in`. A library module loads after the skill may have added to
 * `Object.prototype`, and the helper would then throw on the inherited property. esbuild has no option for this.
 */
const ownExportsOnly: Plugin = {
  name: 'own-exports-only',
  setup({ onEnd }) {
    onEnd(({ metafile }) => {
      for (const file of Object.keys(metafile?.outputs ?? {})) {
        const parts = readFileSync(file, 'utf8').split('for (var name in all)');
        if (parts.length !== 2) throw new Error(`esbuild's export helper was not found exactly once in ${file}.`);
        writeFileSync(file, parts.join('for (var name of __getOwnPropNames(all))'));
      }
    });
  },
};

/** dockerode loads these for SSH and BuildKit, which are never used here. They are most of its start-up time. */
const withoutUnusedTransports: Plugin = {
  name: 'without-unused-transports',
  setup({ onResolve, onLoad }) {
    onResolve({ filter: /^(ssh2|@grpc\/.*|protobufjs)$/ }, ({ path }) => ({ path, namespace: 'unused' }));
    onLoad({ filter: /./, namespace: 'unused' }, () => ({ contents: '' }));
  },
};

/** Most commands need none of these, so each is a separate file that is loaded on first use. */
const LARGE_PACKAGES = [
  '@peculiar/x509',
  'bullmq',
  'dockerode',
  'fastify',
  'ioredis',
  'prom-client',
  'socks',
  'tar-stream',
  'unbash',
  'undici',
];
const separateLargePackages: Plugin = {
  name: 'separate-large-packages',
  setup({ onResolve }) {
    const filter = new RegExp(`^(${LARGE_PACKAGES.join('|')})$`);
    onResolve({ filter }, ({ path }) => ({ path: `./packages/${basename(path)}.cjs`, external: true }));
  },
};

/** A process starts faster if it never initializes Node's ES module loader. */
const nodeCommonJs: BuildOptions = {
  platform: 'node',
  target: 'node24',
  format: 'cjs',
  conditions: [],
  define: { 'import.meta.filename': '__filename', 'import.meta.dirname': '__dirname' },
};
const isolateOptions: BuildOptions = {
  platform: 'browser',
  target: 'node24',
  plugins: [providedModules],
};

/** Bundles `file` as a script that evaluates to its export `name`, and defines no global. */
const expressionBundle = (file: string, name: string, out: string): BuildOptions => ({
  ...isolateOptions,
  entryPoints: { [out]: file },
  format: 'iife',
  globalName: 'bundle',
  banner: { js: '(() => {\n"use strict";' },
  footer: { js: `return bundle.${name};\n})()` },
});

const libFiles = readdirSync(`${GUEST}/lib`).filter((name) => name.endsWith('.ts'));
const bundles: BuildOptions[] = [
  {
    ...nodeCommonJs,
    entryPoints: {
      agent: 'sandboxes/process/agent/main.ts',
      managers: 'sandboxes/process/managers/main.ts',
      install: 'sandboxes/process/install/main.ts',
      'run-script': 'sandboxes/process/run-script.ts',
      typescript: 'sandboxes/process/typescript.ts',
      'watch-node': 'sandboxes/process/trace-hooks/node.ts',
    },
    entryNames: 'container/runtime/[name]',
  },
  {
    ...nodeCommonJs,
    entryPoints: {
      cli: 'src/cli/main.ts',
      'cli-all': 'src/cli/main-all.ts',
      'cli-exec': 'src/cli/main-exec.ts',
      library: 'src/index.ts',
      reaper: 'src/backends/process/drivers/docker/reaper-main.ts',
    },
    outExtension: { '.js': '.cjs' },
    // `import()` would start the ES module loader, and bypass the command's code cache.
    supported: { 'dynamic-import': false },
    plugins: [separateLargePackages],
  },
  {
    ...nodeCommonJs,
    entryPoints: Object.fromEntries(LARGE_PACKAGES.map((name) => [`packages/${basename(name)}`, name])),
    outExtension: { '.js': '.cjs' },
    plugins: [withoutUnusedTransports],
  },
  {
    ...nodeCommonJs,
    entryPoints: ['main', 'parsers'].map((name) => `${WORKER}/${name}.ts`),
    entryNames: 'worker/[name]',
  },
  {
    ...nodeCommonJs,
    entryPoints: ['main', 'zygote', 'orphan-watch'].map((name) => `sandboxes/jail/${name}.ts`),
    entryNames: 'jail/[name]',
  },
  { ...nodeCommonJs, entryPoints: { 'mount-overlay': 'sandboxes/overlay/main.ts' }, outExtension: { '.js': '.cjs' } },
  {
    ...nodeCommonJs,
    entryPoints: ['main', 'parsers/javascript', 'parsers/python', 'parsers/shell'].map(
      (name) => `${READER}/${name}.ts`,
    ),
    entryNames: 'reader/[name]',
  },
  expressionBundle(`${GUEST}/core/boot.ts`, 'boot', 'worker/guest'),
  expressionBundle('sandboxes/isolate/checker/check.ts', 'check', 'worker/checker'),
  {
    ...isolateOptions,
    entryPoints: libFiles.map((name) => `${GUEST}/lib/${name}`),
    entryNames: 'worker/lib/[name]',
    format: 'cjs',
    plugins: [providedModules, separateLibModules, ownExportsOnly],
  },
  {
    entryPoints: [
      { in: 'console/main.tsx', out: 'console/console' },
      { in: 'console/console.css', out: 'console/console' },
      { in: 'console/index.html', out: 'console/index' },
      { in: 'console/icon.svg', out: 'console/icon' },
    ],
    loader: { '.html': 'copy', '.svg': 'copy' },
    platform: 'browser',
    format: 'esm',
    target: 'es2024',
    minify: true,
    banner: { js: '/* Includes Preact (MIT licence). See THIRD-PARTY-LICENSES.txt in the skill-sandbox package. */' },
  },
];

/** Writes every bundle into `outdir`, and returns esbuild's description of the outputs. */
export async function bundleAll(outdir: string): Promise<Metafile['outputs']> {
  const results = await Promise.all(
    bundles.map((options) => build({ ...options, outdir, bundle: true, metafile: true, logLevel: 'warning' })),
  );
  return Object.assign({}, ...results.map(({ metafile }) => metafile.outputs));
}
