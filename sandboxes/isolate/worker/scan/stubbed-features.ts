/** Finds code that uses a package feature which needs one of the package's stubbed imports (see import-stubs.ts). */
import { findImportStubs, type ImportStubs, packageNameOf } from '../import-stubs.ts';

export class StubbedFeatureFinder {
  /** Keyed by package name. */
  readonly #features = new Map<string | undefined, ImportStubs['feature']>();
  /** For each file, the other packages that it imports. */
  readonly #imported = new Map<string, Set<string | undefined>>();

  recordImport(from: string, specifier: string, target: string): void {
    const entry = findImportStubs(specifier, from);
    if (entry) this.#features.set(packageNameOf(from), entry.feature);
    else if (packageNameOf(target) !== packageNameOf(from))
      this.#imported.set(from, (this.#imported.get(from) ?? new Set()).add(packageNameOf(target)));
  }

  /** Searches the files that import the package, and all of the skill's own, which may be passed its objects. */
  find(paths: Iterable<string>, readTokens: (path: string) => string[]): { path: string; name: string } | undefined {
    for (const path of paths) {
      for (const [owner, feature] of this.#features) {
        if (!feature || (packageNameOf(path) && !this.#imported.get(path)?.has(owner))) continue;
        const tokens = readTokens(path);
        if (tokens.some((_, i) => feature.matches(tokens, i))) return { path, name: feature.name };
      }
    }
    return undefined;
  }
}
