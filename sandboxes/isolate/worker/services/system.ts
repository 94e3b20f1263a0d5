/** Services for what `process`, `os`, `fs` and `path` cannot compute inside the isolate. */
import { win32 } from 'node:path';
import type IsolatedVM from 'isolated-vm';
import { asString } from './arguments.ts';

/** Node would fall back on the worker's directory and environment, so every path and drive is given a root first. */
function resolve(cwd: string, paths: string[]): string {
  const root = `/${cwd}`.replace(/^[\\/]+/, '/');
  const drives = paths.flatMap((path) => /^[a-z]:/i.exec(path)?.[0].concat(root) ?? []);
  return win32.resolve(root, ...drives, ...paths);
}

const PURE_METHODS = ['basename', 'dirname', 'extname', 'isAbsolute', 'join', 'normalize', 'parse'] as const;
export type WindowsMethod = (typeof PURE_METHODS)[number] | 'resolve' | 'relative' | 'toNamespacedPath';

function windowsPath(args: { method: WindowsMethod; cwd: string; paths: string[] }): unknown {
  const { method, cwd } = args;
  const paths = args.paths.map(asString);
  const resolved = (index: number) => resolve(asString(cwd), [asString(paths[index])]);
  if (method === 'resolve') return resolve(asString(cwd), paths);
  if (method === 'relative') return win32.relative(resolved(0), resolved(1));
  if (method === 'toNamespacedPath') return win32.toNamespacedPath(resolved(0));
  if (!PURE_METHODS.includes(method)) throw new TypeError('There is no such method.');
  return Reflect.apply(win32[method], win32, paths);
}

export const systemServices = (isolate: IsolatedVM.Isolate) => ({
  /** Reports on the isolate. The figures of the process would reveal the host and earlier calls. */
  resources(_: null) {
    const heap = isolate.getHeapStatisticsSync();
    const used = heap.used_heap_size + heap.externally_allocated_size;
    const totalMemory = heap.heap_size_limit;
    const cpuMicroseconds = Number(isolate.cpuTime / 1000n);
    return { value: { cpuMicroseconds, totalMemory, freeMemory: Math.max(0, totalMemory - used) } };
  },
  fsConstants: (_: null) => ({ value: process.getBuiltinModule('node:fs').constants }),
  osConstants: (_: null) => ({ value: process.getBuiltinModule('node:os').constants }),
  windowsPath: (args: Parameters<typeof windowsPath>[0]) => ({ value: windowsPath(args) }),
});
