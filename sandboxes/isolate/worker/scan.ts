/** Follows a script's imports, without running any of it, to see whether the isolate has what it needs. */

import type { JobEnding } from '../../../src/backends/isolate/protocol.ts';
import { parseJson } from '../../../src/json.ts';
import { dispensable } from './dispensable.ts';
import { readBundle } from './engine.ts';
import { fileOf } from './ids.ts';
import { LoadError } from './load-error.ts';
import { Features } from './scan/features.ts';
import { importsIn } from './scan/imports.ts';
import { onlyChecksAddresses } from './scan/sockets.ts';
import { tokenize } from './scan/tokens.ts';
import { type Lacking, lackingUses } from './scan/uses.ts';
import type { Sources } from './sources.ts';

const PACKAGE = /^(?:@[\w.~-]+\/)?\w[\w.~-]*(?=\/|$)/;
/** Every import, and every way to one of Node's exports, has one of these in it. `import()` has lost its first letter. */
const CLUES = ['mport', 'require', 'from', 'process'];
let lacking: Lacking | undefined;

const shown = (path: string) => (path.startsWith('/') ? path.slice('/skill/'.length) : 'a data URL');

/** Whatever else is wrong with a file is for the run to report, if it gets that far. */
function tokensOf(sources: Sources, path: string, clues?: string[]): string[] {
  try {
    const { format, text } = sources.get(path);
    return format !== 'json' && (clues?.some((clue) => text.includes(clue)) ?? true) ? tokenize(text) : [];
  } catch {
    return [];
  }
}

export function scan(sources: Sources, entry: string): JobEnding {
  lacking ??= parseJson(readBundle('lacking.json')) as Lacking;
  const clues = [...CLUES, ...(lacking.globalThis ?? [])];
  let lacks: string | undefined;
  let missingPackage: string | undefined;
  const features = new Features();
  // A set visits what is added while it is being walked.
  const paths = new Set([entry]);
  for (const path of paths) {
    const tokens = tokensOf(sources, path, clues);
    if (tokens.length === 0) continue;
    const imports = importsIn(tokens);
    for (const found of imports) {
      const { specifier, by, inTry } = found;
      try {
        const target = fileOf(sources.resolver.resolve(specifier, path, by));
        features.noteImport(path, specifier, target);
        if (/\.node$/i.test(target)) lacks ??= `${shown(path)} imports the native addon ${shown(target)}`;
        else if (/^(\/|data:)/.test(target)) paths.add(target);
        else if (target === 'node:net' && !lacks && !onlyChecksAddresses(tokens, found))
          lacks = `${shown(path)} imports net`;
      } catch (error) {
        if (!(error instanceof LoadError)) continue;
        if (error.fault === 'unprovided') lacks ??= `${shown(path)} imports ${specifier.replace(/^node:/, '')}`;
        // Packages try for optional companions in this way.
        if (error.fault !== 'missing' || (inTry && path.includes('/node_modules/'))) continue;
        const [name] = PACKAGE.exec(specifier) ?? [];
        if (name && !sources.resolver.hasPackage(name, path)) missingPackage ??= name;
      }
    }
    const use = lacks ? undefined : lackingUses(tokens, imports, lacking).find((name) => !dispensable(name, path));
    if (use) lacks = `${shown(path)} uses ${use}`;
    if (lacks && missingPackage) break;
  }
  const asked = lacks ? undefined : features.find(paths, (path) => tokensOf(sources, path));
  if (asked) lacks = `${shown(asked.path)} uses ${asked.name}`;
  return { kind: 'scanned', lacks: lacks?.slice(0, 4096), missingPackage: missingPackage?.slice(0, 256) };
}
