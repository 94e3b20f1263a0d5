/** Many files read their arguments. One that names the script's path among them is asking whether it is main. */
const ARGV_BY_INDEX = /\bargv\s*(\?\.)?(\[\s*1\s*\]|\.?at\(\s*1\s*\))/;
const ARGV_DESTRUCTURED = /\[\s*(\w+\s*)?,\s*\w+[^[\]]{0,200}\]\s*=\s*(process\.)?argv\b(?!\s*\.)/;
const OWN_PATH = /\b(import\.meta|__filename)\b/;

/** Where a file's text reads `process.argv[1]`, or -1. */
export function findScriptPathRead(text: string): number {
  const positions = [
    text.search(ARGV_BY_INDEX),
    // A name in a pattern may be there only to skip the path.
    OWN_PATH.test(text) ? text.search(ARGV_DESTRUCTURED) : -1,
    // This package reads it for the file that passes it `import.meta`.
    /['"]es-main['"]/.test(text) ? text.search(/\(\s*import\.meta\s*\)/) : -1,
  ];
  return positions.find((position) => position >= 0) ?? -1;
}
