/** Matches a URL's path against a rule's globs, conservatively, because servers interpret paths differently. */
import { minimatch } from 'minimatch';

const GLOB_OPTIONS = { dot: true, nonegate: true, nocomment: true, platform: 'linux' } as const;

/** Sequences that some servers treat as a separator or as `..`, possibly after decoding the path twice. */
const AMBIGUOUS_PATH = /%(25)*(2f|5c|00)|\\|%(25)+2e|(^|\/)(\.|%2e){1,2}(;|%3b)|%c0|%c1|%u/i;
/** Bounds the time of glob matching, which is superlinear in the length of a segment that the skill chooses. */
const MAX_SEGMENT_LENGTH = 512;

export function isAmbiguousPath(path: string): boolean {
  return AMBIGUOUS_PATH.test(path) || path.split('/').some((segment) => segment.length > MAX_SEGMENT_LENGTH);
}

export function percentDecode(path: string): string {
  return path.replace(/(%[\da-f]{2})+/gi, (run) => Buffer.from(run.replaceAll('%', ''), 'hex').toString());
}

function matchesGlob(glob: string, path: string, nocase: boolean): boolean {
  const matches = (text: string) => minimatch(text, percentDecode(glob), { ...GLOB_OPTIONS, nocase });
  // `/x/**` should match `/x`, but minimatch needs the trailing slash.
  return matches(path) || (glob.endsWith('/**') && matches(`${path}/`));
}

export function allowsPath(globs: string[], path: string): boolean {
  return !isAmbiguousPath(path) && globs.some((glob) => matchesGlob(glob, percentDecode(path), false));
}

/** Matches as broadly as possible: in any letter case, and also without `;parameters`, which Java servers drop. */
export function deniesPath(globs: string[], path: string): boolean {
  const variants = [percentDecode(path), percentDecode(path).replace(/;[^/]*/g, '')];
  return isAmbiguousPath(path) || globs.some((glob) => variants.some((variant) => matchesGlob(glob, variant, true)));
}
