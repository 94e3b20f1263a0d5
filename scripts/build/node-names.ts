/**
 * Lists the exports and globals of the real Node. They are read in a fresh process, because the build's own process has
 * extra globals from the packages it loaded, and extra `process` members from the launcher's IPC channel.
 */
import { execFileSync } from 'node:child_process';
import { isBuiltin } from 'node:module';
import { MODULES } from '../../sandboxes/isolate/guest/provided.ts';
import { STUBBED_NAMES } from '../../sandboxes/isolate/worker/import-stubs.ts';

export interface NodeNames {
  /** The export names of each module that the isolate provides or stubs. */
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
