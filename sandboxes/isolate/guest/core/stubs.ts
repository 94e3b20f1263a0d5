/** Creates stubs for the parts of Node that the isolate lacks. Using a stub throws an error that names the part. */
import { callWorker, failureReasons, observer } from './bridge.ts';

export function notProvided(feature: string): Error {
  const error = Object.assign(new Error(`${feature} is not provided in the isolate.`), { code: 'ERR_NOT_PROVIDED' });
  failureReasons.set(error, 'unsupported');
  observer.report?.('unsupported', feature);
  return error;
}

const typeInNode = (module: string, name: string) => callWorker('typeInNode', { module, name }).value;

/** Returns a stub for one export. It can be imported and passed around, and throws on any other use. */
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

/** Returns a stub for a whole module that a package imports but rarely needs (see worker/import-stubs.ts). */
export function getModuleStub(id: string): unknown {
  if (moduleStubs.has(id)) return moduleStubs.get(id);
  const { module, names } = callWorker('describeStub', id).value;
  function stub(): never {
    throw notProvided(`The module '${module}'`);
  }
  for (const name of names)
    Reflect.defineProperty(stub, name, { value: createExportStub(module, name), enumerable: true });
  moduleStubs.set(id, stub);
  return stub;
}

/** The stubs live on the prototype, so `in` and `Object.keys` still report only what the module really has. */
export function withStubs(module: string, exports: unknown): unknown {
  if (Object.getPrototypeOf(exports) !== Object.prototype) return exports;
  const get = (target: object, key: string | symbol, receiver: unknown) =>
    typeof key === 'symbol' || key in target || typeInNode(module, key) === 'undefined'
      ? Reflect.get(target, key, receiver)
      : createExportStub(module, key);
  return Object.setPrototypeOf(exports, new Proxy({}, { get }));
}

/** Rewords the ReferenceError for a missing global. Globals have no stubs, since packages test them with `typeof`. */
export function explainMissingGlobal(thrown: unknown): Error | undefined {
  if (!Error.isError(thrown) || !(thrown instanceof ReferenceError)) return undefined;
  const name = /^(\w+) is not defined$/.exec(thrown.message)?.[1];
  if (!name || !callWorker('isNodeGlobal', name).value) return undefined;
  return Object.assign(notProvided(`The global ${name}`), { stack: thrown.stack });
}
