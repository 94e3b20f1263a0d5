/** The size of a memory page, which is 16 or 64 kB on some arm64 machines. A tmpfs gives each file whole pages. */
import { statfsSync } from 'node:fs';
import { tryOrUndefined } from './errors.ts';
import { KB } from './units.ts';

export const PAGE_BYTES = tryOrUndefined(() => statfsSync('/dev/shm').bsize) ?? 4 * KB;
