/** Which names Node itself has, and what it takes for an address. Only the answer crosses, never the thing. */
import { builtinModules } from 'node:module';
import { MODULES } from '../../guest/provided.ts';
import { asString } from './arguments.ts';

export const nodeServices = {
  typeInNode({ module, name }: { module: string; name: string }) {
    const exports = Object.hasOwn(MODULES, asString(module)) ? Object(process.getBuiltinModule(module)) : {};
    // A getter is not run, since some of Node's open things.
    const found = Object.getOwnPropertyDescriptor(exports, asString(name));
    return { value: !found?.enumerable ? 'undefined' : found.get ? 'object' : typeof found.value };
  },
  ipVersion: (text: string) => ({ value: process.getBuiltinModule('node:net').isIP(asString(text)) }),
  httpNames(_: null) {
    const { METHODS, STATUS_CODES } = process.getBuiltinModule('node:http');
    return { value: { METHODS, STATUS_CODES } };
  },
  builtinModules: (_: null) => ({ value: builtinModules }),
  isNodeGlobal: (name: string) => ({ value: Object.hasOwn(globalThis, asString(name)) }),
};
