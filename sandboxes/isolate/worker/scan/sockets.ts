/**
 * Decides whether a file uses `net` only to check IP addresses, which is all of `net` that the isolate provides. Any
 * other mention of the module is assumed to open a socket.
 */
import type { Import } from './imports.ts';

const isCheck = (name = '') => /^isIP(v[46])?$/.test(name);

export function onlyChecksAddresses(tokens: string[], { bindings, end }: Import): boolean {
  if (end !== undefined && tokens[end + 1] === '.') return isCheck(tokens[end + 2]);
  /** Apart from the import itself, every mention must be an address check. */
  const isOnlyChecked = (local: string) =>
    tokens.filter(
      (token, i) => token === local && tokens[i - 1] !== '.' && !(tokens[i + 1] === '.' && isCheck(tokens[i + 2])),
    ).length === 1;
  return (
    bindings.length > 0 &&
    bindings.every(([local, name]) => (name === 'default' ? isOnlyChecked(local) : isCheck(name)))
  );
}
