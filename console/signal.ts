import { useLayoutEffect, useState } from 'preact/hooks';

/** A value that lives outside the components, which they can follow. */
export interface Signal<T> {
  get(): T;
  set(value: T): void;
  readers: Set<(value: T) => void>;
}

export function signal<T>(initial: T): Signal<T> {
  let current = initial;
  const readers = new Set<(value: T) => void>();
  return {
    readers,
    get: () => current,
    set(value) {
      current = value;
      for (const reader of readers) reader(value);
    },
  };
}

export function useSignal<T>({ get, readers }: Signal<T>): T {
  const [, redraw] = useState(get);
  useLayoutEffect(() => {
    readers.add(redraw);
    return () => void readers.delete(redraw);
  }, [readers]);
  return get();
}
