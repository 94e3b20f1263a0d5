/** Gives a jailed program its own files, which it cannot open by itself. */
import { fstatSync, openSync, readdirSync, readFileSync, readSync } from 'node:fs';
import { compileFunction } from 'node:vm';
import type { Bundle } from '../../src/backends/isolate/protocol.ts';

type Files = Map<string, () => Buffer>;

function listFiles(dir: string, prefix = ''): string[] {
  return readdirSync(`${dir}/${prefix}`, { withFileTypes: true }).flatMap((entry) =>
    entry.isDirectory() ? listFiles(dir, `${prefix}${entry.name}/`) : prefix + entry.name,
  );
}

function readWhole(descriptor: number, size: number): Buffer {
  const bytes = Buffer.allocUnsafe(size);
  return bytes.subarray(0, readSync(descriptor, bytes, 0, size, 0));
}

/** Opens every file now, and reads it on demand. */
export function openFiles(dir: string): Files {
  const open = (name: string) => {
    const descriptor = openSync(`${dir}/${name}`, 'r');
    const { size } = fstatSync(descriptor);
    return () => readWhole(descriptor, size);
  };
  return new Map(listFiles(dir).map((name) => [name, open(name)]));
}

/** Reads every file now. */
export function readFiles(dir: string): Files {
  const read = (name: string) => {
    const bytes = readFileSync(`${dir}/${name}`);
    return () => bytes;
  };
  return new Map(listFiles(dir).map((name) => [name, read(name)]));
}

export function createBundle(dir: string, files: Files, provided: Pick<Bundle, 'addon' | 'fork'>): Bundle {
  const modules = new Map<string, { exports: unknown }>();
  const bundle: Bundle = {
    ...provided,
    names: [...files.keys()],
    read(name) {
      const read = files.get(name);
      if (!read) throw new Error(`The runtime has no file ${name}.`);
      return read().toString();
    },
    load(name) {
      const module = modules.get(name) ?? { exports: {} };
      if (!modules.has(name)) {
        const parameters = ['module', 'exports', 'require', 'bundle'];
        const run = compileFunction(bundle.read(name), parameters, { filename: `${dir}/${name}` });
        run(module, module.exports, process.getBuiltinModule, bundle);
        modules.set(name, module);
      }
      return module.exports;
    },
  };
  return bundle;
}
