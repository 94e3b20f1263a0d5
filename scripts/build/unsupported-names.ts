/**
 * Finds which of Node's exports and globals the isolate lacks, for the import scan. It loads the bundled library
 * modules on a dummy core that does nothing, which is enough for them to define their exports.
 */
import { constants as fsConstants, readFileSync } from 'node:fs';
import { constants as osConstants } from 'node:os';
import { join } from 'node:path';
import { compileFunction, createContext, runInContext } from 'node:vm';
import { GLOBALS, MODULES } from '../../sandboxes/isolate/guest/provided.ts';
import type { UnsupportedNames } from '../../sandboxes/isolate/worker/scan/unsupported-uses.ts';
import type { NodeNames } from './node-names.ts';

type Exports = Record<string, unknown>;

const inert: object = new Proxy(function inert() {}, {
  get: (_, key) => (key === Symbol.iterator ? () => [].values() : key === Symbol.toPrimitive ? () => '' : inert),
  set: () => true,
  apply: () => inert,
});

/** Whether an export is missing, or exists only to throw `ERR_NOT_PROVIDED`. */
function isUnsupported(exports: Exports, name: string): boolean {
  if (!(name in exports)) return true;
  const { value } = Object.getOwnPropertyDescriptor(exports, name) ?? {};
  return typeof value === 'function' && /^\(\) => \{\s*throw .*notProvided/.test(String(value));
}

/** `libDir` holds the bundled library modules. */
export function findUnsupportedNames(libDir: string, nodeNames: NodeNames): UnsupportedNames {
  const context = createContext();
  const libs = new Map<string, { exports: Exports }>();

  function requireLib(name: string): Exports {
    const module = libs.get(name) ?? { exports: {} };
    if (!libs.has(name)) {
      libs.set(name, module);
      const text = readFileSync(join(libDir, `${name}.js`), 'utf8');
      const require = (id: string) =>
        id.startsWith('lib:') ? requireLib(id.slice('lib:'.length)) : requireBuiltin(id);
      const factory = compileFunction(text, ['module', 'exports', 'require'], { parsingContext: context });
      factory(module, module.exports, require);
    }
    return module.exports;
  }

  function requireBuiltin(id: string): Exports {
    const [name = '', member = 'default'] = String(MODULES[id.replace(/^node:|\/$/g, '')]).split('.');
    return Object(requireLib(name)[member]);
  }

  // The keys of these two tables are exports of `node:constants`, so the real tables are needed.
  const tables: Exports = { fsConstants: { value: { ...fsConstants } }, osConstants: { value: osConstants } };
  const callWorker = (name: string) => tables[name] ?? inert;
  const core = { withStubs: (_: string, exports: unknown) => exports, callWorker, requireLib, requireBuiltin };
  libs.set('core', { exports: new Proxy<Exports>(core, { get: (real, key) => Reflect.get(real, key) ?? inert }) });
  for (const [libName, names] of Object.entries(GLOBALS))
    for (const name of names) Object.defineProperty(context, name, { get: () => requireLib(libName)[name] });
  context.global = runInContext('globalThis', context);

  const provided = new Set([...Object.getOwnPropertyNames(context.global), ...Object.getOwnPropertyNames(context)]);
  const findUnsupportedExports = (module: string) =>
    (nodeNames.modules[module] ?? []).filter((name) => isUnsupported(requireBuiltin(module), name));
  return {
    ...Object.fromEntries(Object.keys(MODULES).map((module) => [module, findUnsupportedExports(module)])),
    globalThis: nodeNames.globals.filter((name) => !provided.has(name)),
  };
}
