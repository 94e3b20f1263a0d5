/** Turns a file of a skill into text with plain line ends. A byte order mark selects UTF-16. */
export function decodeText(bytes: Buffer): string {
  const byteOrderMark = bytes.toString('hex', 0, 2);
  const encoding = byteOrderMark === 'fffe' ? 'utf-16le' : byteOrderMark === 'feff' ? 'utf-16be' : 'utf-8';
  const text = new TextDecoder(encoding).decode(bytes);
  // A shell does not end a line at a CR, so one counts as a line end only in a file that has no other.
  return text.replaceAll(text.includes('\n') ? '\r\n' : '\r', '\n');
}
