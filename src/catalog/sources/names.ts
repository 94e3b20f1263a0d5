/** Names and paths that a stranger chose. */
export const splitPath = (path: string): string[] => path.split('/').filter((name) => name !== '' && name !== '.');

/** For a message: short, and with nothing that a terminal would obey. */
export const toPrintable = (text: string, maxLength = 200): string =>
  text.slice(0, maxLength).replace(/\p{C}/gu, '?') + (text.length > maxLength ? '…' : '');

export const quote = (text: string): string => `"${toPrintable(text)}"`;

/** A manifest with no name takes its folder's, so a copy is named after its source where that makes a name. */
export const toSafeDirName = (name: string): string => (/^\.*$/.test(name) ? 'skill' : name);
