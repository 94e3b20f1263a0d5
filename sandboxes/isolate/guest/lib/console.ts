import type { InspectOptions } from 'node:util';
import { call, now, print, unit } from '../core/api.ts';
import { format } from './console/format.ts';
import { codedError, integer, invalidType } from './support/errors.ts';
import { lazy } from './support/lazy.ts';

export { format, formatting } from './console/format.ts';

interface Sink {
  write(text: string): unknown;
}

interface Options {
  stdout: Sink;
  stderr?: Sink;
  groupIndentation?: number;
  colorMode?: boolean | 'auto';
  inspectOptions?: InspectOptions;
}

function duration(ms: number): string {
  if (ms < 60_000) return ms < 1000 ? `${Number(ms.toFixed(3))}ms` : `${(ms / 1000).toFixed(3)}s`;
  const clock = new Date(ms).toISOString().slice(11, -1);
  return `${clock.replace(/^(00:)?0?/, '')} (${ms < 3_600_000 ? 'm' : 'h:mm'}:ss.mmm)`;
}

function table(data: unknown, only?: string[]): unknown {
  if (only !== undefined && !Array.isArray(only)) throw invalidType('properties', 'an instance of Array', only);
  if (typeof data !== 'object' || data === null) return data;
  return (unit('console-table') as typeof import('./console-table.ts')).renderTable(data, only);
}

const warn = (message: string) => lazy.process().emitWarning(message);

/** The methods are closures, because they are often passed around without their object. */
function methods({ stdout, stderr = stdout, groupIndentation = 2, colorMode, inspectOptions }: Options) {
  const step = integer('groupIndentation', groupIndentation, 0, 1000);
  const style = colorMode === true ? { ...inspectOptions, colors: true } : inspectOptions;
  const text = (args: unknown[]) => (style ? lazy.inspect().formatWithOptions(style, ...args) : format(...args));
  const counts = new Map<string, number>();
  const starts = new Map<string, number>();
  let indent = '';

  const write = (sink: Sink, lines: string) =>
    void sink.write(`${indent ? indent + lines.replaceAll('\n', `\n${indent}`) : lines}\n`);
  const log = (...args: unknown[]) => write(stdout, text(args));
  const error = (...args: unknown[]) => write(stderr, text(args));

  function group(...label: unknown[]): void {
    if (label.length > 0) log(...label);
    indent += ' '.repeat(step);
  }

  function logTime(method: string, label: string, args: unknown[]): void {
    const start = starts.get(label);
    if (start === undefined) warn(`No such label '${label}' for console.${method}()`);
    else log('%s: %s', label, duration(now() - start), ...args);
  }

  // Node's do nothing either, without a terminal or a debugger.
  const inert = () => {};

  return {
    log,
    info: log,
    debug: log,
    dirxml: log,
    error,
    warn: error,
    group,
    groupCollapsed: group,
    groupEnd() {
      indent = indent.slice(step);
    },
    dir: (value: unknown, options?: InspectOptions) =>
      write(stdout, lazy.inspect().inspect(value, { customInspect: false, ...style, ...options })),
    table: (data: unknown, only?: string[]) => log(table(data, only)),
    trace: (...args: unknown[]) => error(Object.assign(new Error(text(args)), { name: 'Trace' }).stack),
    assert(holds: unknown, ...args: unknown[]) {
      if (holds) return;
      if (typeof args[0] === 'string') error(`Assertion failed: ${args[0]}`, ...args.slice(1));
      else error('Assertion failed', ...args);
    },
    count(label: unknown = 'default') {
      const count = (counts.get(String(label)) ?? 0) + 1;
      counts.set(String(label), count);
      log(`${label}: ${count}`);
    },
    countReset: (label: unknown = 'default') => void counts.delete(String(label)),
    time: (label: unknown = 'default') => void starts.set(String(label), starts.get(String(label)) ?? now()),
    timeLog: (label: unknown = 'default', ...args: unknown[]) => logTime('timeLog', String(label), args),
    timeEnd(label: unknown = 'default') {
      logTime('timeEnd', String(label), []);
      starts.delete(String(label));
    },
    clear: inert,
    profile: inert,
    profileEnd: inert,
    timeStamp: inert,
  };
}

class Console {
  constructor(options: Sink | Options, errors?: Sink) {
    const settings = (Object(options).write ? { stdout: options, stderr: errors } : options) as Options;
    if (typeof settings?.stdout?.write !== 'function') {
      throw codedError(
        TypeError,
        'ERR_CONSOLE_WRITABLE_STREAM',
        'Console expects a writable stream instance for stdout',
      );
    }
    Object.assign(this, methods(settings));
  }
}

const sink = (stream: 'stdout' | 'stderr'): Sink => ({
  write: (text) => (call.outputs ? call.outputs[stream].write(text) : print(stream, text)),
});

export const console = Object.assign(new Console(sink('stdout'), sink('stderr')), { Console });
export default console;
