/** Names and paths that a stranger chose. */
export const namesOf = (path: string): string[] => path.split('/').filter((name) => name !== '' && name !== '.');

/** For a message: short, and with nothing that a terminal would obey. */
export const printable = (text: string, most = 200): string =>
  text.slice(0, most).replace(/\p{C}/gu, '?') + (text.length > most ? '…' : '');

export const quote = (text: string): string => `"${printable(text)}"`;

/** A manifest with no name takes its folder's, so a copy is named after its source where that makes a name. */
export const folderName = (name: string): string => (/^\.*$/.test(name) ? 'skill' : name);
