/** A list beside the one thing of it that the URL names. A narrow window shows one of the two. */
import type { ComponentChildren } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';

interface Props {
  title: string;
  /** Of what is open. */
  id: string | undefined;
  /** The link that closes it. */
  back: string;
  filters: ComponentChildren;
  list: ComponentChildren;
  children: ComponentChildren;
}

/** For a control that is about to go, and would take the focus with it. */
export const focusPane = (pane: 'list' | 'detail'): void => document.querySelector<HTMLElement>(`.${pane}`)?.focus();

export function SplitView({ title, id, back, filters, list, children }: Props) {
  const [listPane, detailPane] = [useRef<HTMLElement>(null), useRef<HTMLElement>(null)];
  const last = useRef(id);
  // Focus follows the person's own moves, and lands on a pane: never on a button that a held key would press.
  useLayoutEffect(() => {
    const rows = [...(listPane.current?.querySelectorAll<HTMLElement>('.row') ?? [])];
    const left = rows.find((row) => row.dataset.id === last.current);
    (id ? detailPane.current : (left ?? listPane.current))?.focus();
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
          <a class="back" href={back}>
            Back to the list
          </a>
        )}
        {children}
      </section>
    </div>
  );
}

interface RowProps {
  id: string;
  href: string;
  isOpen: boolean;
  name: ComponentChildren;
  badges: ComponentChildren;
  note: ComponentChildren;
  aside: ComponentChildren;
}

export function Row({ id, href, isOpen, name, badges, note, aside }: RowProps) {
  const enter = () => isOpen && focusPane('detail');
  return (
    <li>
      <a class="row" href={href} data-id={id} aria-current={isOpen || undefined} onClick={enter}>
        <strong>{name}</strong> <span>{badges}</span> <span class="quiet">{note}</span>{' '}
        <span class="quiet">{aside}</span>
      </a>
    </li>
  );
}

/** A row that has the focus stays, at the end, when a refresh no longer brings it. */
export function useKeepFocusedItem<T>(items: T[], idOf: (item: T) => string): T[] {
  const shown = useRef(items);
  const focused = document.activeElement?.getAttribute('data-id');
  const hasFocus = (item: T) => idOf(item) === focused;
  shown.current = items.some(hasFocus) ? items : [...items, ...shown.current.filter(hasFocus)];
  return shown.current;
}
