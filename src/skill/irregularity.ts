/** Kept apart from the parser, because the library's public types reach this file and `yaml` is not installed with them. */

/** A place where another parser may read something else. */
export interface Irregularity {
  /** A value that was read as text, lines that belong to no key, or a key that a later one overrides. */
  kind: 'text' | 'stray' | 'duplicate';
  line: number;
  /** The keys that lead to the place. */
  path: string[];
  /** The lines as they were written. */
  source: string;
  cause: string;
  /** Whether the value seems to have been meant as a map or a list. */
  isCollection?: boolean;
}
