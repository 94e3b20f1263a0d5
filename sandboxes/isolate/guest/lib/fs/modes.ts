/** Parses file modes, and implements the umask. */
import { call } from '../../core/api.ts';
import { invalidValueError, validateInteger } from '../support/errors.ts';

/** This file is bundled into both `process` and `fs`, so the umask is stored on the shared `call`. */
const state: typeof call & { umask?: number } = call;
const currentMask = () => state.umask ?? 0o022;

export function parseMode(mode: unknown, name = 'mode'): number {
  if (typeof mode !== 'string') return validateInteger(name, mode, 0, 2 ** 32 - 1) & 0o777;
  if (!/^[0-7]+$/.test(mode))
    throw invalidValueError(name, mode, 'must be a 32-bit unsigned integer or an octal string');
  return parseMode(Number.parseInt(mode, 8), name);
}

export const applyUmask = (mode: unknown): number => parseMode(mode) & ~currentMask();

export function umask(mask?: unknown): number {
  const before = currentMask();
  if (mask !== undefined) state.umask = parseMode(mask, 'mask');
  return before;
}
