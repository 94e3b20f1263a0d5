/** Implements the global `console` and the `Console` class. */
import type { InspectOptions } from 'node:util';
import { call, now, print, requireLib } from '../core/api.ts';
import { format } from './console/format.ts';
import { type Callback, codedError, invalidTypeError, validateInteger } from './support/errors.ts';
import { lazy } from './support/lazy.ts';

export { format, formatting } from './console/format.ts';

interface Sink {
  write(text: string, done?: (error?: unknown) => void): unknown;
  once?(event: 'error', listener: () => void): unknown;
  removeListener?(event: 'error', listener: () => void): unknown;
}

interface Options {
  stdout: Sink;
  stderr?: Sink;
  ignoreErrors?: boolean;
  groupIndentation?: number;
  colorMode?: boolean | 'auto';
  inspectOptions?: InspectOptions;
}

function formatDuration(ms: number): string {
  if (ms < 60_000) return ms < 1000 ? `${Number(ms.toFixed(3))}ms` : `${(ms / 1000).toFixed(3)}s`;
  const clock = new Date(ms).toISOString().slice(11, -1);
  return `${clock.replace(/^(00:)?0?/, '')} (${ms < 3_600_000 ? 'm' : 'h:mm'}:ss.mmm)`;
}

function table(data: unknown, properties?: string[]): unknown {
  if (properties !== undefined && !Array.isArray(properties))
    throw invalidTypeError('properties', 'an instance of Array', properties);
  if (typeof data !== 'object' || data === null) return data;
  return (requireLib('console-table') as typeof import('./console-table.ts')).renderTable(data, properties);
}

const ignore = () => {};

/** A stream can throw a write error, or emit it synchronously or later. All three cases are ignored. */
const ignoreWriteErrors = (stream: Sink): Sink => ({
  write(text) {
    const ignoreNextError = () => stream.once?.('error', ignore);
    ignoreNextError();
    try {
      stream.write(text, (error) => error && ignoreNextError());
    } catch {
      // Ignored, as `ignoreErrors` requests.
    } finally {
      stream.removeListener?.('error', ignore);
    }
  },
});

/** As in Node, the other methods print through `log`, `warn` and `error`, so replacing those captures everything. */
class Console {
  readonly #stdout: Sink;
  readonly #stderr: Sink;
  readonly #groupIndentation: number;
  readonly #inspectOptions: InspectOptions | undefined;
  readonly #counts = new Map<string, number>();
  readonly #timers = new Map<string, number>();
  #indent = '';

  constructor(options: Sink | Options, errors?: Sink, ignoreErrors?: boolean) {
    const settings = (Object(options).write ? { stdout: options, stderr: errors, ignoreErrors } : options) as Options;
    if (typeof settings?.stdout?.write !== 'function') {
      const message = 'Console expects a writable stream instance for stdout';
      throw codedError(TypeError, 'ERR_CONSOLE_WRITABLE_STREAM', message);
    }
    const { stdout, stderr = stdout, groupIndentation = 2, colorMode, inspectOptions } = settings;
    this.#stdout = settings.ignoreErrors === false ? stdout : ignoreWriteErrors(stdout);
    this.#stderr = settings.ignoreErrors === false ? stderr : ignoreWriteErrors(stderr);
    this.#groupIndentation = validateInteger('groupIndentation', groupIndentation, 0, 1000);
    this.#inspectOptions = colorMode === true ? { ...inspectOptions, colors: true } : inspectOptions;
    // Bind the methods, because scripts often pass `console.log` as a callback.
    for (const name of METHODS) Reflect.set(this, name, (Reflect.get(this, name) as Callback).bind(this));
  }

  log(...args: unknown[]): void {
    this.#write(this.#stdout, this.#format(args));
  }

  error(...args: unknown[]): void {
    this.#write(this.#stderr, this.#format(args));
  }

  declare warn: Console['error'];

  dir(value: unknown, options?: InspectOptions): void {
    const text = lazy.inspect().inspect(value, { customInspect: false, ...this.#inspectOptions, ...options });
    this.#write(this.#stdout, text);
  }

  table(data: unknown, properties?: string[]): void {
    this.log(table(data, properties));
  }

  trace(...args: unknown[]): void {
    this.error(Object.assign(new Error(this.#format(args)), { name: 'Trace' }).stack);
  }

  assert(condition: unknown, ...args: unknown[]): void {
    if (condition) return;
    if (typeof args[0] === 'string') this.warn(`Assertion failed: ${args[0]}`, ...args.slice(1));
    else this.warn('Assertion failed', ...args);
  }

  group(...label: unknown[]): void {
    if (label.length > 0) this.log(...label);
    this.#indent += ' '.repeat(this.#groupIndentation);
  }

  groupEnd(): void {
    this.#indent = this.#indent.slice(this.#groupIndentation);
  }

  count(label: unknown = 'default'): void {
    const count = (this.#counts.get(String(label)) ?? 0) + 1;
    this.#counts.set(String(label), count);
    this.log(`${label}: ${count}`);
  }

  countReset(label: unknown = 'default'): void {
    this.#counts.delete(String(label));
  }

  time(label: unknown = 'default'): void {
    if (!this.#timers.has(String(label))) this.#timers.set(String(label), now());
  }

  timeLog(label: unknown = 'default', ...args: unknown[]): void {
    this.#logTime('timeLog', String(label), args);
  }

  timeEnd(label: unknown = 'default'): void {
    this.#logTime('timeEnd', String(label), []);
    this.#timers.delete(String(label));
  }

  #logTime(method: string, label: string, args: unknown[]): void {
    const start = this.#timers.get(label);
    if (start === undefined) lazy.process().emitWarning(`No such label '${label}' for console.${method}()`);
    else this.log('%s: %s', label, formatDuration(now() - start), ...args);
  }

  #format(args: unknown[]): string {
    return this.#inspectOptions ? lazy.inspect().formatWithOptions(this.#inspectOptions, ...args) : format(...args);
  }

  #write(sink: Sink, lines: string): void {
    const indent = this.#indent;
    sink.write(`${indent ? indent + lines.replaceAll('\n', `\n${indent}`) : lines}\n`);
  }
}

const { log, error, group } = Console.prototype;
Object.assign(Console.prototype, { info: log, debug: log, dirxml: log, warn: error, groupCollapsed: group });
// In Node too, these do nothing without a terminal or a debugger.
Object.assign(Console.prototype, { clear: ignore, profile: ignore, profileEnd: ignore, timeStamp: ignore });
const METHODS = Object.getOwnPropertyNames(Console.prototype).filter((name) => name !== 'constructor');

const sink = (stream: 'stdout' | 'stderr'): Sink => ({
  write: (text) => (call.outputs ? call.outputs[stream].write(text) : print(stream, text)),
});

export const console = Object.assign(new Console(sink('stdout'), sink('stderr'), false), {
  // Node's `Console` can be called without `new`.
  Console: new Proxy(Console, { apply: (_, _self, args) => Reflect.construct(Console, args) }),
});
export default console;
