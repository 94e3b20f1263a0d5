/** Follows a script's imports, without running any of it, to see whether the isolate has what it needs. */

import type { JobEnding } from '../../../src/backends/isolate/protocol.ts';
import { parseJson } from '../../../src/json.ts';
import { readBundle } from './engine.ts';
import { findImportStubs } from './import-stubs.ts';
import { LoadError } from './load-error.ts';
import { fileOf } from './module-ids.ts';
import { findImports } from './scan/imports.ts';
import { onlyChecksAddresses } from './scan/sockets.ts';
import { StubbedFeatureFinder } from './scan/stubbed-features.ts';
import { tokenize } from './scan/tokens.ts';
import { findUnsupportedUses, type UnsupportedNames } from './scan/unsupported-uses.ts';
import type { Sources } from './sources.ts';

const PACKAGE = /^(?:@[\w.~-]+\/)?\w[\w.~-]*(?=\/|$)/;
/** Every import, and every way to one of Node's exports, has one of these in it. `import()` has lost its first letter. */
const IMPORT_KEYWORDS = ['mport', 'require', 'from', 'process'];
let unsupportedNames: UnsupportedNames | undefined;

const displayPath = (path: string) => (path.startsWith('/') ? path.slice('/skill/'.length) : 'a data URL');

/** Whatever else is wrong with a file is for the run to report, if it gets that far. */
function readTokens(sources: Sources, path: string, keywords?: string[]): string[] {
  try {
    const { format, text } = sources.get(path);
    return format !== 'json' && (keywords?.some((clue) => text.includes(clue)) ?? true) ? tokenize(text) : [];
  } catch {
    return [];
  }
}

export function scan(sources: Sources, entry: string): JobEnding {
  unsupportedNames ??= parseJson(readBundle('lacking.json')) as UnsupportedNames;
  const keywords = [...IMPORT_KEYWORDS, ...(unsupportedNames.globalThis ?? [])];
  let lacks: string | undefined;
  let missingPackage: string | undefined;
  const features = new StubbedFeatureFinder();
  // A set visits what is added while it is being walked.
  const paths = new Set([entry]);
  for (const path of paths) {
    const tokens = readTokens(sources, path, keywords);
    if (tokens.length === 0) continue;
    const imports = findImports(tokens);
    for (const found of imports) {
      const { specifier, by, inTry } = found;
      try {
        const target = fileOf(sources.resolver.resolve(specifier, path, by));
        features.recordImport(path, specifier, target);
        if (/\.node$/i.test(target)) lacks ??= `${displayPath(path)} imports the native addon ${displayPath(target)}`;
        else if (/^(\/|data:)/.test(target)) paths.add(target);
        else if (target === 'node:net' && !lacks && !onlyChecksAddresses(tokens, found))
          lacks = `${displayPath(path)} imports net`;
      } catch (error) {
        if (!(error instanceof LoadError)) continue;
        if (error.fault === 'unprovided') lacks ??= `${displayPath(path)} imports ${specifier.replace(/^node:/, '')}`;
        // Packages try for optional companions in this way.
        if (error.fault !== 'missing' || (inTry && path.includes('/node_modules/'))) continue;
        const [name] = PACKAGE.exec(specifier) ?? [];
        if (name && !sources.resolver.hasPackage(name, path)) missingPackage ??= name;
      }
    }
    const use = lacks
      ? undefined
      : findUnsupportedUses(tokens, imports, unsupportedNames).find((name) => !findImportStubs(name, path));
    if (use) lacks = `${displayPath(path)} uses ${use}`;
    if (lacks && missingPackage) break;
  }
  const asked = lacks ? undefined : features.find(paths, (path) => readTokens(sources, path));
  if (asked) lacks = `${displayPath(asked.path)} uses ${asked.name}`;
  return { kind: 'scanned', lacks: lacks?.slice(0, 4096), missingPackage: missingPackage?.slice(0, 256) };
}
