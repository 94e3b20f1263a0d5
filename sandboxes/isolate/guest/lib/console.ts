import type { InspectOptions } from 'node:util';
import { call, now, print } from '../core/api.ts';
import { renderTable } from './console/table.ts';
import { invalidType } from './support/errors.ts';
import { format } from './support/format.ts';
import { lazy } from './support/lazy.ts';

interface Sink {
  write(text: string): unknown;
}

const duration = (ms: number) => (ms < 1000 ? `${Number(ms.toFixed(3))}ms` : `${(ms / 1000).toFixed(3)}s`);

/** The methods are closures, because they are often passed around without their object. */
function methods(stdout: Sink, stderr: Sink) {
  const counts = new Map<string, number>();
  const starts = new Map<string, number>();
  let indent = '';

  const write = (sink: Sink, text: string) =>
    void sink.write(`${indent ? indent + text.replaceAll('\n', `\n${indent}`) : text}\n`);
  const log = (...args: unknown[]) => write(stdout, format(...args));
  const error = (...args: unknown[]) => write(stderr, format(...args));

  function group(...label: unknown[]): void {
    if (label.length > 0) log(...label);
    indent += '  ';
  }

  function logTime(method: string, label: string, args: unknown[]): void {
    const start = starts.get(label);
    if (start === undefined) error(`Warning: No such label '${label}' for console.${method}()`);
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
      indent = indent.slice(2);
    },
    dir: (value: unknown, options?: InspectOptions) =>
      write(stdout, lazy.inspect().inspect(value, { customInspect: false, ...options })),
    table: (data: unknown, only?: string[]) => log(typeof data === 'object' && data ? renderTable(data, only) : data),
    trace: (...args: unknown[]) => error(Object.assign(new Error(format(...args)), { name: 'Trace' }).stack),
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
  constructor(options: Sink | { stdout: Sink; stderr?: Sink }, errors?: Sink) {
    const { stdout, stderr } = 'write' in options ? { stdout: options, stderr: errors } : options;
    if (typeof stdout?.write !== 'function') throw invalidType('stdout', 'a writable stream', stdout);
    Object.assign(this, methods(stdout, stderr ?? stdout));
  }
}

const sink = (stream: 'stdout' | 'stderr'): Sink => ({
  write: (text) => (call.outputs ? call.outputs[stream].write(text) : print(stream, text)),
});

export const console = Object.assign(new Console(sink('stdout'), sink('stderr')), { Console });
export default console;
