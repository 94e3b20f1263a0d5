/** A small BPF interpreter, with which the seccomp filters for arm64 are tested on any machine. */
import { ARCHITECTURES } from '../../src/backends/seccomp.ts';

const ACTIONS = { 2147418112: 'allow', 2147483648: 'kill', 327681: 'EPERM', 327718: 'ENOSYS', 327777: 'EAFNOSUPPORT' };

/** Returns what the filter decides about the system call `number`. */
export function runFilter(program, architecture, number, args = [], audit = ARCHITECTURES[architecture].audit) {
  const words = [number, audit, 0, 0, ...args.flatMap((argument) => [argument, 0])];
  let value;
  for (let at = 0; ; at += 8) {
    const [code, operand] = [program.readUInt16LE(at), program.readUInt32LE(at + 4)];
    const jump = (isTrue) => 8 * program[at + (isTrue ? 2 : 3)];
    if (code === 0x06) return ACTIONS[operand];
    if (code === 0x20) value = words[operand / 4] ?? 0;
    else if (code === 0x54) value = (value & operand) >>> 0;
    else at += jump({ 21: value === operand, 53: value >= operand }[code]);
  }
}
