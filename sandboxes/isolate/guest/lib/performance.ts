/** Implements `performance` and `node:perf_hooks`: the clock, marks, measures and observers. */
import type { MeasureOptions } from 'node:perf_hooks';
import { addImmediate, notProvided, now } from '../core/api.ts';
import {
  codedError,
  createUnsupportedStub,
  domError,
  missingArgumentsError,
  validateFunction,
} from './support/errors.ts';
import { defineWebInterface } from './support/interfaces.ts';

export class PerformanceEntry {
  readonly name: string;
  readonly entryType: string;
  readonly startTime: number;
  readonly duration: number;
  readonly detail: unknown;

  constructor(name: unknown, entryType: string, startTime: number, duration: number, detail: unknown) {
    this.name = `${name}`;
    this.entryType = entryType;
    this.startTime = startTime;
    this.duration = duration;
    this.detail = detail === undefined || detail === null ? null : structuredClone(detail);
  }

  toJSON(): object {
    return { ...this };
  }
}

export class PerformanceMark extends PerformanceEntry {
  constructor(name: unknown, options?: { startTime?: number; detail?: unknown }) {
    super(name, 'mark', toTimestamp(options?.startTime ?? now()), 0, options?.detail);
  }
}

export class PerformanceMeasure extends PerformanceEntry {}

const createEntryQueries = (entries: () => PerformanceEntry[]) => {
  const sorted = () => entries().toSorted((a, b) => a.startTime - b.startTime);
  return {
    getEntries: sorted,
    getEntriesByType: (type: string) => sorted().filter(({ entryType }) => entryType === type),
    getEntriesByName: (name: string, type?: string) =>
      sorted().filter((entry) => entry.name === name && entry.entryType === (type ?? entry.entryType)),
  };
};

let timeline: PerformanceEntry[] = [];
const observers = new Set<(entry: PerformanceEntry) => void>();

export class PerformanceObserver {
  static readonly supportedEntryTypes = ['mark', 'measure'];
  readonly #callback: (...args: unknown[]) => unknown;
  #types: string[] = [];
  #records: PerformanceEntry[] = [];

  constructor(callback: unknown) {
    validateFunction('callback', callback);
    this.#callback = callback;
  }

  observe({ entryTypes, type, buffered }: { entryTypes?: string[]; type?: string; buffered?: boolean } = {}): void {
    if (!entryTypes && type === undefined) throw missingArgumentsError('options.entryTypes', 'options.type');
    const types = entryTypes ?? [...this.#types, String(type)];
    const unknown = types.find((each) => !PerformanceObserver.supportedEntryTypes.includes(each));
    if (unknown) throw notProvided(`Observing '${unknown}' entries`);
    this.#types = types;
    observers.add(this.#onEntry);
    if (buffered) for (const entry of timeline) if (entry.entryType === type) this.#onEntry(entry);
  }

  disconnect(): void {
    observers.delete(this.#onEntry);
    this.#types = [];
    this.#records = [];
  }

  takeRecords(): PerformanceEntry[] {
    return this.#records.splice(0);
  }

  readonly #onEntry = (entry: PerformanceEntry) => {
    if (!this.#types.includes(entry.entryType) || this.#records.push(entry) > 1) return;
    addImmediate(() => {
      const records = this.takeRecords();
      const entryList = createEntryQueries(() => records);
      if (records.length > 0) this.#callback(entryList, this);
    });
  };
}

function record<Entry extends PerformanceEntry>(entry: Entry): Entry {
  timeline.push(entry);
  for (const notify of observers) notify(entry);
  return entry;
}

/** `point` is a timestamp or the name of a mark. */
function toTimestamp(point: string | number): number {
  if (typeof point === 'number') {
    if (point < 0)
      throw codedError(TypeError, 'ERR_PERFORMANCE_INVALID_TIMESTAMP', `${point} is not a valid timestamp`);
    return point;
  }
  const mark = timeline.findLast(({ name, entryType }) => entryType === 'mark' && name === point);
  if (!mark) throw domError('SyntaxError', `The "${point}" performance mark has not been set`);
  return mark.startTime;
}

function measure(name: unknown, from?: string | MeasureOptions, endMark?: string): PerformanceMeasure {
  const options: MeasureOptions = typeof from === 'object' && from ? from : { start: from };
  const { start, end = endMark, duration, detail } = options;
  const endMs = end === undefined ? undefined : toTimestamp(end);
  const first =
    start !== undefined ? toTimestamp(start) : endMs !== undefined && duration !== undefined ? endMs - duration : 0;
  const last = endMs ?? (start !== undefined && duration !== undefined ? first + duration : now());
  return record(new PerformanceMeasure(name, 'measure', first, last - first, detail));
}

const createClear = (type: string) => (name?: string) => {
  timeline = timeline.filter((entry) => entry.entryType !== type || entry.name !== (name ?? entry.name));
};

const timeOrigin = Date.now() - now();

export const performance = {
  now,
  timeOrigin,
  mark: (...args: ConstructorParameters<typeof PerformanceMark>) => record(new PerformanceMark(...args)),
  measure,
  clearMarks: createClear('mark'),
  clearMeasures: createClear('measure'),
  ...createEntryQueries(() => timeline),
  toJSON: () => ({ timeOrigin }),
  timerify: createUnsupportedStub('performance.timerify'),
  eventLoopUtilization: createUnsupportedStub('performance.eventLoopUtilization'),
};

for (const Class of [PerformanceEntry, PerformanceMark, PerformanceMeasure])
  defineWebInterface(Class, (entry) => ({ ...entry }));
defineWebInterface(PerformanceObserver);

export default { performance, PerformanceEntry, PerformanceMark, PerformanceMeasure, PerformanceObserver };
