/** The import scan: follows a script's imports, without running any code, to find out whether the isolate can run it. */
import type { JobOutcome } from '../../../src/backends/isolate/protocol.ts';
import { tokenize } from '../../../src/javascript-tokens.ts';
import { parseJson } from '../../../src/json.ts';
import { readBundle } from './engine.ts';
import { findImportStubs, packageNameOf } from './import-stubs.ts';
import { LoadError } from './load-error.ts';
import { fileOf } from './module-ids.ts';
import { findImports } from './scan/imports.ts';
import { onlyChecksAddresses } from './scan/sockets.ts';
import { StubbedFeatureFinder } from './scan/stubbed-features.ts';
import { findUnsupportedUses, type UnsupportedNames } from './scan/unsupported-uses.ts';
import { type Sources, UNSUPPORTED_NAMESPACE } from './sources.ts';

const PACKAGE_NAME = /^(?:@[\w.~-]+\/)?\w[\w.~-]*(?=\/|$)/;
/** A file with none of these cannot reach Node's exports, and is not tokenized. `mport` also matches `DYNAMIC_IMPORT`. */
const KEYWORDS = ['mport', 'require', 'from', 'process', 'performance'];

const displayPath = (path: string) => (path.startsWith('/') ? path.slice('/skill/'.length) : 'a data URL');

export function scan(sources: Sources, entry: string): JobOutcome {
  const unsupportedNames: UnsupportedNames = parseJson(readBundle('unsupported-names.json'));
  const keywords = [...KEYWORDS, ...(unsupportedNames.globalThis ?? [])];
  const features = new StubbedFeatureFinder();
  let unsupported: string | undefined;
  let missingPackage: string | undefined;
  let openImporter: string | undefined;
  const report = (path: string, finding: string) => {
    unsupported ??= `${displayPath(path)} ${finding}`;
  };

  /** Returns no code for a file that cannot be loaded. The run reports that error, if it reaches the file. */
  function readCode(path: string): string {
    try {
      const { format, text } = sources.get(path);
      return format === 'json' ? '' : text;
    } catch (error) {
      if (error instanceof LoadError && error.code === UNSUPPORTED_NAMESPACE)
        report(path, 'uses a TypeScript namespace that holds values');
      return '';
    }
  }

  // Iterating over a set also visits the paths that are added meanwhile.
  const paths = new Set([entry]);
  for (const path of paths) {
    const code = readCode(path);
    if (!keywords.some((keyword) => code.includes(keyword))) continue;
    const tokens = tokenize(code);
    const noteOpenImport = () => {
      openImporter ??= displayPath(path);
    };
    const imports = findImports(tokens, noteOpenImport);
    const isOwnCode = packageNameOf(path) === undefined;
    for (const found of imports) {
      const { specifier, method, inTry } = found;
      try {
        const target = fileOf(sources.resolver.resolve(specifier, path, method));
        features.recordImport(path, specifier, target);
        if (/\.node$/i.test(target)) report(path, `imports the native addon ${displayPath(target)}`);
        else if (/^(\/|data:)/.test(target)) paths.add(target);
        else if (target === 'node:net' && !unsupported && !onlyChecksAddresses(tokens, found))
          report(path, 'imports net');
      } catch (error) {
        if (!(error instanceof LoadError)) continue;
        if (error.failure === 'unsupported') report(path, `imports ${specifier.replace(/^node:/, '')}`);
        if (error.failure === 'path-escape') noteOpenImport();
        // Packages load their optional dependencies inside `try`.
        if (error.failure !== 'not-found' || (inTry && path.includes('/node_modules/'))) continue;
        const [name] = PACKAGE_NAME.exec(specifier) ?? [];
        if (name && !sources.resolver.hasPackage(name, path)) missingPackage ??= name;
      }
    }
    const uses = unsupported ? [] : findUnsupportedUses(tokens, imports, unsupportedNames, isOwnCode);
    for (const use of uses) if (!findImportStubs(use, path)) report(path, `uses ${use}`);
    if (unsupported && missingPackage) break;
  }
  const feature = unsupported ? undefined : features.find(paths, (path) => tokenize(readCode(path)));
  if (feature) report(feature.path, `uses ${feature.name}`);
  return {
    kind: 'scanned',
    unsupported: unsupported?.slice(0, 4096),
    missingPackage: missingPackage?.slice(0, 256),
    openImporter: openImporter?.slice(0, 4096),
  };
}
