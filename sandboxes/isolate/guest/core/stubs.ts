/** What Node has and the isolate lacks fails by its name when it is used, and not as "undefined is not a function". */
import { observer, runtimeFaults, service } from './bridge.ts';

export function notProvided(what: string): Error {
  const error = Object.assign(new Error(`${what} is not provided in the isolate.`), { code: 'ERR_NOT_PROVIDED' });
  runtimeFaults.set(error, 'unprovided');
  observer.saw?.('lack', what);
  return error;
}

const typeInNode = (module: string, name: string) => service('typeInNode', { module, name }).value;

/** Takes the place of one of a module's exports. It can be imported and passed around, and does nothing else. */
export function createExportStub(module: string, name: string): unknown {
  function stub(): never {
    throw notProvided(`${module}.${name}`);
  }
  return new Proxy(stub, {
    get: (target, key) =>
      typeof key === 'symbol' || key in target || typeInNode(module, name) === 'function'
        ? Reflect.get(target, key)
        : stub(),
  });
}

const moduleStubs = new Map<string, unknown>();

/** Takes the place of a whole module that a package imports and can mostly do without. */
export function getModuleStub(id: string): unknown {
  if (moduleStubs.has(id)) return moduleStubs.get(id);
  const { module, names } = service('absent', id).value;
  function stub(): never {
    throw notProvided(`The module '${module}'`);
  }
  for (const name of names)
    Reflect.defineProperty(stub, name, { value: createExportStub(module, name), enumerable: true });
  moduleStubs.set(id, stub);
  return stub;
}

/** The stand-ins are inherited, so `in` and `Object.keys` still tell what the module really has. */
export function withStubs(module: string, exports: unknown): unknown {
  if (Object.getPrototypeOf(exports) !== Object.prototype) return exports;
  const get = (target: object, key: string | symbol, receiver: unknown) =>
    typeof key === 'symbol' || key in target || typeInNode(module, key) === 'undefined'
      ? Reflect.get(target, key, receiver)
      : createExportStub(module, key);
  return Object.setPrototypeOf(exports, new Proxy({}, { get }));
}

/** A global has no stand-in, because packages choose their way by `typeof`. Its absence is explained afterwards. */
export function explainMissingGlobal(thrown: unknown): Error | undefined {
  if (!Error.isError(thrown) || !(thrown instanceof ReferenceError)) return undefined;
  const name = /^(\w+) is not defined$/.exec(thrown.message)?.[1];
  if (!name || !service('isNodeGlobal', name).value) return undefined;
  return Object.assign(notProvided(`The global ${name}`), { stack: thrown.stack });
}
