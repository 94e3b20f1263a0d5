/** Helpers for untrusted file names and paths from an archive or a repository. */

export const splitPath = (path: string): string[] => path.split('/').filter((name) => name !== '' && name !== '.');

/** Truncates text for an error message, and replaces control characters that a terminal would interpret. */
export const toPrintable = (text: string, maxLength = 200): string =>
  text.slice(0, maxLength).replace(/\p{C}/gu, '?') + (text.length > maxLength ? '…' : '');

export const quote = (text: string): string => `"${toPrintable(text)}"`;

/** A skill's name defaults to its folder's name, so a copy is named after its source unless that is only dots. */
export const toSafeDirName = (name: string): string => (/^\.*$/.test(name) ? 'skill' : name);
