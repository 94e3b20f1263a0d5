/** The client-side router. The location is in the URL's fragment, as `#/view/id?query`. */
import { buildPath, type Query } from './api.ts';
import { createSignal } from './signal.ts';

export type View = 'approvals' | 'history' | 'catalog';

export interface Route {
  view: string;
  id?: string;
  query: Query;
}

function decodeSegment(part: string): string | undefined {
  try {
    // The id is used in API paths, where `.` or `..` would address a different resource.
    return decodeURIComponent(part).replace(/^\.\.?$/, '') || undefined;
  } catch {
    return undefined;
  }
}

function parseLocation(): Route {
  const [, view = '', id = '', search] = /^#\/(\w*)\/?([^?]*)\??(.*)$/s.exec(location.hash) ?? [];
  return { view, id: decodeSegment(id), query: Object.fromEntries(new URLSearchParams(search)) };
}

export const route = createSignal(parseLocation());
addEventListener('hashchange', () => route.set(parseLocation()));

export const linkTo = (view: View, id?: string, query?: Query): string =>
  `#/${buildPath(id ? [view, id] : [view], query)}`;

/** Changes the query without adding a browser history entry, so that typing in a filter does not flood the history. */
export function updateQuery(view: View, changes: Query): void {
  const { id, query } = route.get();
  history.replaceState(null, '', linkTo(view, id, { ...query, ...changes }));
  route.set(parseLocation());
}
