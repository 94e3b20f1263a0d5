/** Keyboard shortcuts. They only navigate: no shortcut approves, denies or cancels anything. */
import { paused } from './resource.ts';

export const SHORTCUTS = [
  ['1 2 3', 'Go to a view'],
  ['j k', 'Next and previous row'],
  ['Enter', 'Open the row'],
  ['Esc', 'Back to the list'],
  ['/', 'Filter or search'],
  ['p', 'Pause or resume refreshing'],
  ['?', 'Show the shortcuts'],
] as const;

const queryAll = (selector: string) => [...document.querySelectorAll<HTMLElement>(selector)];

function moveFocus(step: 1 | -1): void {
  const rows = queryAll('.row');
  const focused = rows.findIndex((row) => row.matches(':focus'));
  const from = focused >= 0 ? focused : rows.findIndex((row) => row.hasAttribute('aria-current'));
  rows[Math.min(Math.max(from + step, 0), rows.length - 1)]?.focus();
}

const openView = (index: number) => () => queryAll('.views a')[index]?.click();

const ACTIONS: Record<string, () => void> = {
  1: openView(0),
  2: openView(1),
  3: openView(2),
  j: () => moveFocus(1),
  k: () => moveFocus(-1),
  Escape: () => queryAll('.back')[0]?.click(),
  '/': () => queryAll('search :is(input, select)')[0]?.focus(),
  p: () => paused.set(!paused.get()),
  '?': () => document.querySelector('dialog')?.showModal(),
};

export function handleShortcut(event: KeyboardEvent): void {
  const { key, target, ctrlKey, metaKey, altKey, isComposing } = event;
  if (ctrlKey || metaKey || altKey || isComposing || document.querySelector('dialog[open]')) return;
  if (target instanceof HTMLInputElement || target instanceof HTMLSelectElement) {
    if (key !== 'Escape') return;
    event.preventDefault();
    target.closest<HTMLElement>('[tabindex="-1"]')?.focus();
  } else if (Object.hasOwn(ACTIONS, key)) {
    event.preventDefault();
    ACTIONS[key]?.();
  }
}
