/** Which names Node itself has. Only the answer crosses, never the thing. */
import { MODULES } from '../../guest/provided.ts';
import { asString } from './arguments.ts';

export const nodeServices = {
  typeInNode({ module, name }: { module: string; name: string }) {
    const exports = Object.hasOwn(MODULES, asString(module)) ? Object(process.getBuiltinModule(module)) : {};
    return { value: Object.keys(exports).includes(name) ? typeof exports[name] : 'undefined' };
  },
  isNodeGlobal: (name: string) => ({ value: Object.hasOwn(globalThis, asString(name)) }),
};
