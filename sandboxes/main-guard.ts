/** Detects a "run only if this is the main script" guard that compares `process.argv[1]` with the script's own path. */

/** Many files read their arguments. One that names the script's path among them is asking whether it is main. */
const ARGV_BY_INDEX = /\bargv\s*(\?\.)?(\[\s*1\s*\]|\.?at\(\s*1\s*\))/;
const ARGV_DESTRUCTURED = /\[\s*(\w+\s*)?,\s*\w+[^[\]]{0,200}\]\s*=\s*(process\.)?argv\b(?!\s*\.)/;
const OWN_PATH = /\b(import\.meta|__filename)\b/;

/** Returns the position at which the source reads `process.argv[1]`, or -1. */
export function findScriptPathRead(text: string): number {
  const positions = [
    text.search(ARGV_BY_INDEX),
    // Destructuring may name that element only to skip it, so it counts only if the file also uses its own path.
    OWN_PATH.test(text) ? text.search(ARGV_DESTRUCTURED) : -1,
    // The package `es-main` reads it on behalf of the file that passes in `import.meta`.
    /['"]es-main['"]/.test(text) ? text.search(/\(\s*import\.meta\s*\)/) : -1,
  ];
  return positions.find((position) => position >= 0) ?? -1;
}
