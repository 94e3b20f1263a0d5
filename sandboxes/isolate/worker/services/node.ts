/** Services that describe the real Node, such as the names it exports. They return data, never Node's objects. */
import { builtinModules } from 'node:module';
import { MODULES } from '../../guest/provided.ts';
import { asString } from './arguments.ts';

export const nodeServices = {
  typeInNode({ module, name }: { module: string; name: string }) {
    const exports = Object.hasOwn(MODULES, asString(module)) ? Object(process.getBuiltinModule(module)) : {};
    // Getters are not invoked, because some of Node's open files or streams.
    const found = Object.getOwnPropertyDescriptor(exports, asString(name));
    return { value: !found?.enumerable ? 'undefined' : found.get ? 'object' : typeof found.value };
  },
  ipVersion: (text: string) => ({ value: process.getBuiltinModule('node:net').isIP(asString(text)) }),
  httpNames(_: null) {
    const { METHODS, STATUS_CODES } = process.getBuiltinModule('node:http');
    return { value: { METHODS, STATUS_CODES } };
  },
  domErrorConstants: (_: null) => ({ value: Object.entries(DOMException) }),
  domErrorCode: (name: string) => ({ value: new DOMException('', asString(name)).code }),
  builtinModules: (_: null) => ({ value: builtinModules }),
  isNodeGlobal: (name: string) => ({ value: Object.hasOwn(globalThis, asString(name)) }),
};
