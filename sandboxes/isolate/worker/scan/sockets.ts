/**
 * `net` is provided for its address checks alone. So, unlike with other modules, any use that is not plainly one of
 * those is taken for a socket.
 */
import type { Import } from './imports.ts';

const isCheck = (name = '') => /^isIP(v[46])?$/.test(name);

export function onlyChecksAddresses(tokens: string[], { bindings, end }: Import): boolean {
  if (end !== undefined && tokens[end + 1] === '.') return isCheck(tokens[end + 2]);
  /** The one mention that is no check is the import itself. */
  const isOnlyChecked = (local: string) =>
    tokens.filter(
      (token, at) => token === local && tokens[at - 1] !== '.' && !(tokens[at + 1] === '.' && isCheck(tokens[at + 2])),
    ).length === 1;
  return (
    bindings.length > 0 &&
    bindings.every(([local, name]) => (name === 'default' ? isOnlyChecked(local) : isCheck(name)))
  );
}
