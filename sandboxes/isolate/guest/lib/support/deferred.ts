/**
 * Stands for a function or a class of a unit that is not loaded yet. A getter would not do, because `import` reads
 * every export of a module.
 */
export function deferred<Real extends object>(load: () => Real): Real {
  const real = load as unknown as () => CallableFunction;
  // A bound function can be constructed, and has no `prototype` that the proxy would have to agree with.
  const target = function deferred() {}.bind(undefined);
  const proxy: object = new Proxy(target, {
    apply: (_, receiver, args) => Reflect.apply(real(), receiver, args),
    construct: (_, args, Class) => Reflect.construct(real(), args, Class === proxy ? real() : Class),
    get: (_, key) => Reflect.get(real(), key),
    set: (_, key, value) => Reflect.set(real(), key, value),
  });
  return proxy as Real;
}

export const deferredExports = <Unit, Name extends keyof Unit>(load: () => Unit, names: readonly Name[]) =>
  Object.fromEntries(names.map((name) => [name, deferred(() => load()[name] as object)])) as Pick<Unit, Name>;

/** The same for a table of constants. */
export function deferredTable<Table extends object>(load: () => Table): Table {
  const table = Object.create(null);
  let isFilled = false;
  const filled = () => {
    if (!isFilled) Object.assign(table, load());
    isFilled = true;
    return table;
  };
  return new Proxy(table, {
    get: (_, key) => filled()[key],
    has: (_, key) => key in filled(),
    ownKeys: () => Reflect.ownKeys(filled()),
    getOwnPropertyDescriptor: (_, key) => Reflect.getOwnPropertyDescriptor(filled(), key),
  });
}
