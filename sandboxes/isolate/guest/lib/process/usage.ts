/** The `process` functions that report time, CPU and memory usage. The figures are those of the isolate. */
import { callWorker, now } from '../../core/api.ts';
import { invalidTypeError, outOfRangeError } from '../support/errors.ts';

const nanoseconds = () => Math.round(now() * 1e6);
const memoryUsage = () => callWorker('memoryUsage', null).value;

function hrtime(since: unknown = [0, 0]): [number, number] {
  if (!Array.isArray(since)) throw invalidTypeError('time', 'an instance of Array', since);
  if (since.length !== 2) throw outOfRangeError('time', '2', since.length);
  const elapsed = nanoseconds() - since[0] * 1e9 - since[1];
  return [Math.floor(elapsed / 1e9), elapsed % 1e9];
}

const cpuUsage = (since?: NodeJS.CpuUsage): NodeJS.CpuUsage => ({
  user: callWorker('resources', null).value.cpuMicroseconds - (since?.user ?? 0),
  system: 0,
});

export const usage = {
  hrtime: Object.assign(hrtime, { bigint: () => BigInt(nanoseconds()) }),
  uptime: () => now() / 1000,
  memoryUsage: Object.assign(memoryUsage, { rss: () => memoryUsage().rss }),
  cpuUsage,
  threadCpuUsage: cpuUsage,
  constrainedMemory: () => callWorker('resources', null).value.totalMemory,
  availableMemory: () => callWorker('resources', null).value.freeMemory,
};
