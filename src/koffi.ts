/** Loads koffi, through which the host and the sandboxes call the C functions that Node does not wrap. */
import { existsSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';

export interface ForeignFunction {
  (...args: unknown[]): number;
  /** The last argument is a callback. */
  async(...args: unknown[]): void;
}

/** The part of koffi's native module that is used here. */
export interface Koffi {
  load(library: null): { func(name: string, result: string, parameters: string[]): ForeignFunction };
  address(bytes: Buffer): bigint;
  errno(): number;
}

/** Returns the directory of koffi's prebuilt binary. */
export function findKoffi(): string | undefined {
  const name = `@koromix/koffi-${process.platform}-${process.arch}`;
  // Avoids `resolve`, which would cache a failed lookup even after the launcher has installed the package.
  const dirs = createRequire(import.meta.filename).resolve.paths(name) ?? [];
  return dirs.map((dir) => join(dir, name)).find(existsSync);
}

/** A sandbox passes `dir`, because koffi is mounted in it at a path of its own. */
export function loadKoffi(dir = findKoffi()): Koffi {
  if (!dir) throw new Error('koffi is not installed');
  return createRequire(import.meta.filename)(dir);
}
