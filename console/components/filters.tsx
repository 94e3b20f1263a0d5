import { useLayoutEffect, useRef } from 'preact/hooks';

const DEBOUNCE_MS = 250;

interface Props {
  label: string;
  value: string | undefined;
  onChange(value: string): void;
}

/** The field owns its text while it has the focus, so that no refresh can take back a letter. */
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

/** `options` are labels, by value. */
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
