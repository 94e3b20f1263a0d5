/** Proxies that load a library module on first use. Getters would not work, because `import` reads every export. */

/** Returns a proxy for a function or a class of a library module that is not loaded yet. */
export function lazyFunction<Real extends object>(load: () => Real): Real {
  const loadReal = load as unknown as () => CallableFunction;
  // A bound function is constructible, and has no `prototype` property that would constrain the proxy's traps.
  const target = function lazyFunction() {}.bind(undefined);
  const proxy: object = new Proxy(target, {
    apply: (_, receiver, args) => Reflect.apply(loadReal(), receiver, args),
    construct: (_, args, Class) => Reflect.construct(loadReal(), args, Class === proxy ? loadReal() : Class),
    get: (_, key) => Reflect.get(loadReal(), key),
    set: (_, key, value) => Reflect.set(loadReal(), key, value),
  });
  return proxy as Real;
}

export const lazyExports = <Lib, Name extends keyof Lib>(load: () => Lib, names: readonly Name[]) =>
  Object.fromEntries(names.map((name) => [name, lazyFunction(() => load()[name] as object)])) as Pick<Lib, Name>;

/** Like `lazyFunction`, but for an object of constants. */
export function lazyConstants<Table extends object>(load: () => Table): Table {
  const table = Object.create(null);
  let isLoaded = false;
  const getTable = () => {
    if (!isLoaded) Object.assign(table, load());
    isLoaded = true;
    return table;
  };
  return new Proxy(table, {
    get: (_, key) => getTable()[key],
    has: (_, key) => key in getTable(),
    ownKeys: () => Reflect.ownKeys(getTable()),
    getOwnPropertyDescriptor: (_, key) => Reflect.getOwnPropertyDescriptor(getTable(), key),
  });
}
