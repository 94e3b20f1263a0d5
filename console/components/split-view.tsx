/** The two-pane layout: a list, and the details of the item that the URL selects. A narrow window shows one pane. */
import type { ComponentChildren } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';
import { linkTo, type Route, type View } from '../route.ts';

interface Props {
  title: string;
  view: View;
  route: Route;
  filters: ComponentChildren;
  list: ComponentChildren;
  children: ComponentChildren;
}

/** Call this before removing a focused control, so that the keyboard focus is not lost. */
export const focusPane = (pane: 'list' | 'detail'): void => document.querySelector<HTMLElement>(`.${pane}`)?.focus();

export function SplitView({ title, view, route: { id, query }, filters, list, children }: Props) {
  const [listPane, detailPane] = [useRef<HTMLElement>(null), useRef<HTMLElement>(null)];
  const last = useRef(id);
  // The focus moves only when the user navigates, and never to a button, which a held key would then press.
  useLayoutEffect(() => {
    const rows = [...(listPane.current?.querySelectorAll<HTMLElement>('.row') ?? [])];
    const lastRow = rows.find((row) => row.dataset.id === last.current);
    (id ? detailPane.current : (lastRow ?? listPane.current))?.focus();
    last.current = id;
  }, [id]);

  return (
    <div class={id ? 'split open' : 'split'}>
      <section class="list" aria-label={title} tabIndex={-1} ref={listPane}>
        <header>
          <h1>{title}</h1>
          <search>{filters}</search>
        </header>
        {list}
      </section>
      <section key={id} class="detail" aria-label="Details" tabIndex={-1} ref={detailPane}>
        {id && (
          <a class="back" href={linkTo(view, undefined, query)}>
            Back to the list
          </a>
        )}
        {children}
      </section>
    </div>
  );
}

interface RowProps {
  view: View;
  route: Route;
  id: string;
  name: ComponentChildren;
  badges: ComponentChildren;
  note: ComponentChildren;
  aside: ComponentChildren;
}

export function Row({ view, route, id, name, badges, note, aside }: RowProps) {
  const isOpen = id === route.id;
  const href = linkTo(view, id, route.query);
  const enter = () => isOpen && focusPane('detail');
  return (
    <li>
      <a class="row" href={href} data-id={id} aria-current={isOpen || undefined} onClick={enter}>
        <strong>{name}</strong> <span>{badges}</span> <span class="muted">{note}</span>{' '}
        <span class="muted">{aside}</span>
      </a>
    </li>
  );
}

/** If a refresh removes the focused item from the list, keeps that item at the end so that the focus is not lost. */
export function useKeepFocusedItem<T>(items: T[], idOf: (item: T) => string): T[] {
  const shown = useRef(items);
  const focused = document.activeElement?.getAttribute('data-id');
  const hasFocus = (item: T) => idOf(item) === focused;
  shown.current = items.some(hasFocus) ? items : [...items, ...shown.current.filter(hasFocus)];
  return shown.current;
}
