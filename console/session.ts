/** The token. It lasts as long as the tab, and is never in a cookie or a URL. */
import { signal } from './signal.ts';

const KEY = 'skill-sandbox.token';

export type Session = { token: string } | { token: null; why?: string };

/** A browser may refuse storage. The token then lasts until the page is loaded again. */
function stored<T>(use: (storage: Storage) => T): T | null {
  try {
    return use(sessionStorage);
  } catch {
    return null;
  }
}

export const session = signal<Session>({ token: stored((storage) => storage.getItem(KEY)) });

export function signIn(token: string): void {
  stored((storage) => storage.setItem(KEY, token));
  session.set({ token });
}

export function signOut(why?: string): void {
  stored((storage) => storage.removeItem(KEY));
  session.set({ token: null, why });
}
