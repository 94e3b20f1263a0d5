/**
 * Which of Node's names the isolate lacks, found by loading its real units, so that the import scan need load none.
 * The units run on a core that does nothing, which is enough for them to define their exports.
 */
import { readFileSync } from 'node:fs';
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

/** Some exports are there only to fail by name, which is all that their text does. */
function onlyThrows(exports: Exports, name: string): boolean {
  const { value } = Object.getOwnPropertyDescriptor(exports, name) ?? {};
  return typeof value === 'function' && /^\(\) => \{\s*throw .*notProvided/.test(String(value));
}

/** `folder` holds the bundled units. */
export function findUnsupportedNames(libDir: string, nodeNames: NodeNames): UnsupportedNames {
  const context = createContext();
  const units = new Map<string, { exports: Exports }>();
  const core = { withStubs: (_: string, exports: unknown) => exports, unit, builtin };

  function unit(name: string): Exports {
    const module = units.get(name) ?? { exports: {} };
    if (!units.has(name)) {
      units.set(name, module);
      const text = readFileSync(join(libDir, `${name}.js`), 'utf8');
      const require = (id: string) => (id.startsWith('unit:') ? unit(id.slice('unit:'.length)) : builtin(id));
      compileFunction(text, ['module', 'exports', 'require'], { parsingContext: context })(
        module,
        module.exports,
        require,
      );
    }
    return module.exports;
  }

  function builtin(id: string): Exports {
    const [name = '', member = 'default'] = String(MODULES[id.replace(/^node:|\/$/g, '')]).split('.');
    return Object(unit(name)[member]);
  }

  units.set('core', { exports: new Proxy<Exports>(core, { get: (real, key) => Reflect.get(real, key) ?? inert }) });
  for (const [unitName, names] of Object.entries(GLOBALS))
    for (const name of names) Object.defineProperty(context, name, { get: () => unit(unitName)[name] });
  context.global = runInContext('globalThis', context);

  const provided = new Set([...Object.getOwnPropertyNames(context.global), ...Object.getOwnPropertyNames(context)]);
  const findUnsupportedExports = (module: string) =>
    (nodeNames.modules[module] ?? []).filter((name) => !(name in builtin(module)) || onlyThrows(builtin(module), name));
  return {
    ...Object.fromEntries(Object.keys(MODULES).map((module) => [module, findUnsupportedExports(module)])),
    globalThis: nodeNames.globals.filter((name) => !provided.has(name)),
  };
}
