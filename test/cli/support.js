/** Helpers for the tests of the command line. */
export function parseJsonLines(text) {
  const lines = text.trimEnd().split('\n');
  return lines.map((line) => JSON.parse(line));
}
