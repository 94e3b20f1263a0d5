import { lazy } from './lazy.ts';

const isPrintablePrimitive = (value: unknown) =>
  typeof value === 'number'
    ? !Object.is(value, -0)
    : value === null || /^(string|boolean|undefined)$/.test(typeof value);

/** `util.format`, which loads the formatter only for what needs it. */
export function format(...args: unknown[]): string {
  const hasPlaceholders = args.length > 1 && typeof args[0] === 'string' && args[0].includes('%');
  return !hasPlaceholders && args.every(isPrintablePrimitive)
    ? args.map(String).join(' ')
    : lazy.inspect().format(...args);
}
