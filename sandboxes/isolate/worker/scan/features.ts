/** Finds a use of a feature for which a package needs an import that it has been given only a stand-in for. */
import { type Dispensable, dispensable, packageOf } from '../dispensable.ts';

export class Features {
  /** By the name of the package. */
  readonly #features = new Map<string | undefined, Dispensable['feature']>();
  /** For each file, the other packages that it imports. */
  readonly #imported = new Map<string, Set<string | undefined>>();

  noteImport(from: string, specifier: string, target: string): void {
    const entry = dispensable(specifier, from);
    if (entry) this.#features.set(packageOf(from), entry.feature);
    else if (packageOf(target) !== packageOf(from))
      this.#imported.set(from, (this.#imported.get(from) ?? new Set()).add(packageOf(target)));
  }

  /** Any of the skill's own files may be handed a package's objects. Another package's file counts if it imports it. */
  find(paths: Iterable<string>, tokensOf: (path: string) => string[]): { path: string; name: string } | undefined {
    for (const path of paths) {
      for (const [owner, feature] of this.#features) {
        if (!feature || (packageOf(path) && !this.#imported.get(path)?.has(owner))) continue;
        const tokens = tokensOf(path);
        if (tokens.some((_, at) => feature.isAt(tokens, at))) return { path, name: feature.name };
      }
    }
    return undefined;
  }
}
