/** Reads the kernel's limits on how many workers this process can keep. */
import { readFileSync } from 'node:fs';
import { tryOrUndefined } from '../../errors.ts';

const read = (path: string) => tryOrUndefined(() => readFileSync(path, 'latin1')) ?? '';

/** Where there is no /proc to ask. macOS allows a user a few thousand processes. */
const DEFAULT_LIMIT = 1024;

/** Returns the lowest of the limits on open files, on the user's processes, and on the tasks of the cgroup. */
export function readTaskAndFileLimit(): number {
  const soft = Array.from(read('/proc/self/limits').matchAll(/^Max (?:processes|open files) +(\d+)/gm), ([, n]) => n);
  const ofCgroups = Array.from(read('/proc/self/cgroup').matchAll(/^\d+:(pids|):(.*)/gm)).flatMap(
    ([, name, path = '']) =>
      // A limit may be set on any ancestor.
      path
        .split('/')
        .map((_, depth, parts) => read(`/sys/fs/cgroup/${name}/${parts.slice(0, depth + 1).join('/')}/pids.max`)),
  );
  const limits = [...soft, ...ofCgroups].map(Number).filter((limit) => limit > 0);
  return limits.length > 0 ? Math.min(...limits) : DEFAULT_LIMIT;
}
