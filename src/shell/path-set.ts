/** A set of relative paths and their parent directories, in which a word of a command can be looked up. */
import { collectAncestors } from '../broker/files/fs-entry.ts';

/** The start of a glob, a brace expansion, a variable or a substitution. */
export const WILDCARD = /[*?[{$`]/;
/** A pattern is compared with every path. Past this many comparisons for one command, patterns match nothing. */
const MAX_COMPARISONS = 500_000;

type PathSource = string[] | ReadonlyMap<string, unknown>;
const cache = new WeakMap<PathSource, Set<string>>();

export class PathSet {
  readonly #paths: Set<string>;
  #comparisons = 0;

  constructor(source: PathSource) {
    const list = () => (Array.isArray(source) ? source : [...source.keys()]);
    this.#paths = cache.get(source) ?? collectAncestors(list()).union(new Set(list()));
    cache.set(source, this.#paths);
  }

  has(path: string): boolean {
    return this.#paths.has(path);
  }

  /**
   * Returns the paths that `pattern` may stand for. Only the text before its first wildcard and after its last one is
   * compared, which takes linear time whatever the pattern is.
   */
  match(pattern: string): string[] {
    if (this.#paths.has(pattern)) return [pattern];
    const start = pattern.search(WILDCARD);
    if (start < 0 || this.#comparisons > MAX_COMPARISONS) return [];
    this.#comparisons += this.#paths.size;
    const hasVariable = /[$`]/.test(pattern);
    const [head, tail] = [pattern.slice(0, start), hasVariable ? '' : (pattern.split(/[*?\]}]/).at(-1) ?? '')];
    const depth = hasVariable || pattern.includes('**') ? undefined : pattern.split('/').length;
    return [...this.#paths].filter(
      (path) =>
        path !== '' && path.startsWith(head) && path.endsWith(tail) && (!depth || path.split('/').length === depth),
    );
  }
}
