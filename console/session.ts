/** Holds the user's token in sessionStorage until the tab closes. The token is never put in a cookie or a URL. */
import { createSignal } from './signal.ts';

const STORAGE_KEY = 'skill-sandbox.token';

export type Session = { token: string } | { token: null; reason?: string };

/** If the browser blocks storage, the token lasts only until the page is reloaded. */
function withStorage<T>(use: (storage: Storage) => T): T | null {
  try {
    return use(sessionStorage);
  } catch {
    return null;
  }
}

export const session = createSignal<Session>({ token: withStorage((storage) => storage.getItem(STORAGE_KEY)) });

export function signIn(token: string): void {
  withStorage((storage) => storage.setItem(STORAGE_KEY, token));
  session.set({ token });
}

export function signOut(reason?: string): void {
  withStorage((storage) => storage.removeItem(STORAGE_KEY));
  session.set({ token: null, reason });
}
