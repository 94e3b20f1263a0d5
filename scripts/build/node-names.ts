/**
 * The names that Node offers a program, read from a Node of their own. The build's process will not do: packages that
 * it has loaded add globals, and a launcher's channel adds to `process`.
 */
import { execFileSync } from 'node:child_process';
import { isBuiltin } from 'node:module';
import { MODULES } from '../../sandboxes/isolate/guest/provided.ts';
import { STUBBED_NAMES } from '../../sandboxes/isolate/worker/import-stubs.ts';

export interface NodeNames {
  /** The exports of each module that the isolate provides, or has a stand-in for. */
  modules: Record<string, string[]>;
  globals: string[];
}

export const readNodeNames = (): NodeNames =>
  JSON.parse(execFileSync(process.execPath, ['--disable-warning=DEP0040', import.meta.filename], { encoding: 'utf8' }));

if (process.argv[1] === import.meta.filename) {
  const exportsOf = (module: string) => Object.keys(Object(process.getBuiltinModule(module)));
  const modules = [...Object.keys(MODULES), ...STUBBED_NAMES.filter(isBuiltin)];
  const names: NodeNames = {
    modules: Object.fromEntries(modules.map((module) => [module, exportsOf(module)])),
    globals: Object.getOwnPropertyNames(globalThis),
  };
  console.log(JSON.stringify(names));
}
