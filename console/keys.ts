/** Shortcuts. They only move about: none of them approves, denies or cancels. */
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

const all = (selector: string) => [...document.querySelectorAll<HTMLElement>(selector)];

function step(by: 1 | -1): void {
  const rows = all('.row');
  const focused = rows.findIndex((row) => row.matches(':focus'));
  const from = focused >= 0 ? focused : rows.findIndex((row) => row.hasAttribute('aria-current'));
  rows[Math.min(Math.max(from + by, 0), rows.length - 1)]?.focus();
}

const view = (index: number) => () => all('.views a')[index]?.click();

const ACTIONS: Record<string, () => void> = {
  1: view(0),
  2: view(1),
  3: view(2),
  j: () => step(1),
  k: () => step(-1),
  Escape: () => all('.back')[0]?.click(),
  '/': () => all('search :is(input, select)')[0]?.focus(),
  p: () => paused.set(!paused.get()),
  '?': () => document.querySelector('dialog')?.showModal(),
};

export function onKey(event: KeyboardEvent): void {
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
