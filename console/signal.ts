/** A minimal observable value, for state that lives outside components. */
import { useLayoutEffect, useState } from 'preact/hooks';

export interface Signal<T> {
  get(): T;
  set(value: T): void;
  subscribers: Set<(value: T) => void>;
}

export function createSignal<T>(initial: T): Signal<T> {
  let current = initial;
  const subscribers = new Set<(value: T) => void>();
  return {
    subscribers,
    get: () => current,
    set(value) {
      current = value;
      for (const subscriber of subscribers) subscriber(value);
    },
  };
}

export function useSignal<T>({ get, subscribers }: Signal<T>): T {
  const [, redraw] = useState(get);
  useLayoutEffect(() => {
    subscribers.add(redraw);
    return () => void subscribers.delete(redraw);
  }, [subscribers]);
  return get();
}
