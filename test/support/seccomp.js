import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { findBubblewrap } from '../../src/backends/bubblewrap.ts';
import { syscallNumber } from '../../src/backends/seccomp.ts';
import { folder } from './sandbox.js';

/** A command prefix that runs a program under a seccomp filter, given as `[code, ifTrue, ifFalse, operand]` rows. */
export function underFilter(instructions) {
  const words = instructions.flatMap(([code, ifTrue, ifFalse, operand]) => [
    code | (ifTrue << 16) | (ifFalse << 24),
    operand,
  ]);
  const path = join(folder(), 'filter');
  writeFileSync(path, new Uint32Array(words));
  return ['/bin/sh', '-c', `exec "$0" --dev-bind / / --die-with-parent --seccomp 9 "$@" 9<${path}`, findBubblewrap()];
}

export const ALLOW = [0x06, 0, 0, 0x7fff0000];

/** Stands in for a kernel without seccomp: that system call does nothing, and answers with `errno`. */
export const withoutSeccomp = (errno = 38) =>
  underFilter([
    [0x20, 0, 0, 0],
    [0x15, 0, 1, syscallNumber('seccomp', process.arch)],
    [0x06, 0, 0, 0x50000 | errno],
    ALLOW,
  ]);
