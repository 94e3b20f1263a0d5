/** Reads the host's table of mounts. */
import { readFileSync } from 'node:fs';

export const readMountInfo = (): string => readFileSync('/proc/self/mountinfo', 'utf8');

/** Returns the mount point in one line of that table, where characters such as a space are escaped in octal. */
export const mountPointOf = (line: string): string =>
  (line.split(' ', 5)[4] ?? '').replace(/\\([0-7]{3})/g, (_, octal) => String.fromCharCode(Number.parseInt(octal, 8)));
