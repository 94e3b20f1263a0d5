/** The search field and the drop-down that filter a list. */
import { useLayoutEffect, useRef } from 'preact/hooks';

const DEBOUNCE_MS = 250;

interface Props {
  label: string;
  value: string | undefined;
  onChange(value: string): void;
}

/** `value` is ignored while the field has the focus, so that a refresh cannot overwrite what is being typed. */
export function SearchField({ label, value = '', onChange }: Props) {
  const field = useRef<HTMLInputElement>(null);
  const timer = useRef<number | undefined>(undefined);
  useLayoutEffect(() => {
    if (field.current && field.current !== document.activeElement) field.current.value = value;
  }, [value]);
  useLayoutEffect(() => () => clearTimeout(timer.current), []);
  function onInput() {
    clearTimeout(timer.current);
    timer.current = window.setTimeout(() => onChange(field.current?.value.trim() ?? ''), DEBOUNCE_MS);
  }
  return (
    <input ref={field} type="search" aria-label={label} placeholder={label} spellcheck={false} onInput={onInput} />
  );
}

/** `options` maps each value to its label. */
export function Select({ label, value = '', options, onChange }: Props & { options: Record<string, string> }) {
  return (
    <select aria-label={label} value={value} onChange={({ currentTarget }) => onChange(currentTarget.value)}>
      {Object.entries(options).map(([option, text]) => (
        <option key={option} value={option}>
          {text}
        </option>
      ))}
    </select>
  );
}
