/** Implements `util.format`. The worker formats JSON-safe data, which avoids loading the large formatter here. */
import { callWorker } from '../../core/api.ts';
import { INSPECT } from '../support/interfaces.ts';
import { lazy } from '../support/lazy.ts';

/** False once a script may have changed `util.inspect`'s options, which the worker would not know about. */
export const formatting = { hasDefaultOptions: true };
/** The formatter truncates large values, so sending them to the worker would be wasteful. */
const MAX_VALUES = 2000;
const MAX_DEPTH = 20;

function isPlainData(values: unknown[]): boolean {
  let budget = MAX_VALUES;
  function isPlain(value: unknown, depth: number): boolean {
    if (budget-- === 0 || depth > MAX_DEPTH) return false;
    if (typeof value === 'number') return Number.isFinite(value) && !Object.is(value, -0);
    if (typeof value !== 'object') return typeof value === 'string' || typeof value === 'boolean';
    if (value === null) return true;
    const isArray = Array.isArray(value);
    if (Object.getPrototypeOf(value) !== (isArray ? Array : Object).prototype) return false;
    if (INSPECT in value || 'toJSON' in value || (isArray && value.length > budget)) return false;
    const keys = Reflect.ownKeys(value);
    // An array's last key is its length, unless it has other properties. Fewer keys mean holes.
    if (isArray && (keys.pop() !== 'length' || keys.length !== value.length)) return false;
    return keys.every((key) => {
      // Getters are not invoked. Their value counts as undefined, which is not plain data.
      const found = Object.getOwnPropertyDescriptor(value, key);
      return typeof key === 'string' && found?.enumerable && isPlain(found.value, depth + 1);
    });
  }
  return values.every((value) => isPlain(value, 0));
}

const isPrintablePrimitive = (value: unknown) =>
  value === null || (/^(string|number|boolean|undefined)$/.test(typeof value) && !Object.is(value, -0));

export function format(...args: unknown[]): string {
  const hasPlaceholders = args.length > 1 && typeof args[0] === 'string' && args[0].includes('%');
  const needsFormatter = hasPlaceholders || args.some((value) => typeof value === 'object');
  if (needsFormatter && formatting.hasDefaultOptions && isPlainData(args)) return callWorker('formatPlain', args).value;
  if (!hasPlaceholders && args.every(isPrintablePrimitive)) return args.map(String).join(' ');
  return lazy.inspect().format(...args);
}
