/** Matching a URL's path against a rule's globs, given that servers disagree on how to read a path. */
import { minimatch } from 'minimatch';

const GLOB_OPTIONS = { dot: true, nonegate: true, nocomment: true, platform: 'linux' } as const;

/** Escapes that some server reads as a separator or a step up, also after a second decoding. */
const AMBIGUOUS_PATH = /%(25)*(2f|5c|00)|\\|%(25)+2e|(^|\/)(\.|%2e){1,2}(;|%3b)|%c0|%c1|%u/i;
/** A glob's cost grows faster than a segment's length, and the skill chooses the segment. */
const MAX_SEGMENT_LENGTH = 512;

export function isAmbiguousPath(path: string): boolean {
  return AMBIGUOUS_PATH.test(path) || path.split('/').some((segment) => segment.length > MAX_SEGMENT_LENGTH);
}

function percentDecode(path: string): string {
  return path.replace(/(%[\da-f]{2})+/gi, (run) => Buffer.from(run.replaceAll('%', ''), 'hex').toString());
}

function matchesGlob(glob: string, path: string, nocase: boolean): boolean {
  const options = { ...GLOB_OPTIONS, nocase };
  // To minimatch, `/x/**` needs at least the slash after `x`.
  return (
    minimatch(path, percentDecode(glob), options) ||
    (glob.endsWith('/**') && minimatch(`${path}/`, percentDecode(glob), options))
  );
}

export function allowsPath(globs: string[], path: string): boolean {
  return !isAmbiguousPath(path) && globs.some((glob) => matchesGlob(glob, percentDecode(path), false));
}

/** A deny rule takes the widest reading: any letter case, and with `;parameters` dropped as Java servers do. */
export function deniesPath(globs: string[], path: string): boolean {
  const interpretations = [percentDecode(path), percentDecode(path).replace(/;[^/]*/g, '')];
  return (
    isAmbiguousPath(path) ||
    globs.some((glob) => interpretations.some((interpretation) => matchesGlob(glob, interpretation, true)))
  );
}
