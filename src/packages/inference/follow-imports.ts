/** Follows the imports of Python and JavaScript code through local modules, and records those that name a package. */
import { isBuiltin } from 'node:module';
import { posix } from 'node:path';
import { isPackageName } from '../declarations/npm-specs.ts';
import { findLanguage, type Language, readSource, type SourceFile } from './files.ts';
import { findInstallLines } from './install-lines.ts';
import { scanJavaScript } from './javascript-imports.ts';
import { findJavaScriptFile, findPythonModule, isVendored } from './local-modules.ts';
import { leastSure, type SourceImport } from './need.ts';
import { findNearest, readPackageJson } from './projects.ts';
import { scanPython } from './python-imports.ts';
import { KNOWN_NPM_PACKAGES } from './tables/npm.ts';
import { findDistributions, IMPLICIT_IMPORTS } from './tables/python.ts';
import { isProvidedElsewhere, isStandardModule } from './tables/python-standard.ts';
import { type Context, describe, MAX_DEPTH, STEP_COST, toUse, type Walk } from './walk.ts';

const MAX_HINTS_IN_FILE = 20;

/** A project's text is not read for these, because a package that it names would pass for one that the skill names. */
export function addHints({ usage, skill }: Walk, text: string, source: SourceFile): void {
  if (source.files.isFromProject(source.path)) return;
  usage.hints.push(...findInstallLines(text, describe(source), skill).slice(0, MAX_HINTS_IN_FILE));
}

export function followCode(
  walk: Walk,
  language: Language,
  text: string,
  context: Context,
  isMain = context.source === context.main,
): void {
  if (context.depth > MAX_DEPTH || !walk.spend(text.length)) return;
  const [isPython, file] = [language === 'Python', describe(context.source)];
  const scan = isPython ? scanPython(text, isMain) : scanJavaScript(text);
  const possibly = { ...context, need: leastSure(context.need, 'possible'), depth: context.depth + 1 };
  for (const found of scan.imports) {
    if (!walk.spend((STEP_COST / 4) * found.members.length)) return;
    const need = leastSure(context.isHelp && !found.isAtLoad ? possibly.need : context.need, found.need);
    if (isPython) addPythonImport(walk, found, { ...possibly, need });
    else addJavaScriptImport(walk, found.name, { ...possibly, need });
  }
  if (scan.hasComputedImport) walk.usage.computedImports.add(isPython ? 'pip' : 'npm');
  addHints(walk, text, context.source);
  for (const [library, pattern, module] of isPython ? IMPLICIT_IMPORTS : [])
    if (pattern.test(text)) walk.implicit.push({ library, module, need: possibly.need, file });
  walk.scanned.push({ scan, context: possibly });
}

function followModule(walk: Walk, language: Language, file: SourceFile, context: Context): void {
  if (walk.spend(file.text?.length) && walk.isFirstVisit('import', file, context.need))
    followCode(walk, language, readSource(file), { ...context, source: file }, false);
}

export function addPythonImport(walk: Walk, found: SourceImport, context: Context): void {
  const { name, members } = found;
  const isStandard = isStandardModule(name);
  const text = walk.written.get(posix.join(posix.dirname(context.main.path), `${name}.py`));
  const written = text !== undefined && { files: [{ files: walk.work, path: `${name}.py`, text }], isCertain: true };
  const local = written || findPythonModule(found, context.source, context.main, walk.skill);
  if (isStandard && !local?.isCertain) return;
  // In `from google import genai`, the member is the package.
  const modules =
    /^(?:google|azure)\b/.test(name) && members.length > 0 ? members.map((each) => `${name}.${each}`) : [name];
  const isPackage = !local || (!local.isCertain && modules.some(findDistributions));
  // If both a local module and a well-known package have the name, either may be meant.
  const need = leastSure(context.need, local && isPackage ? 'possible' : 'required');
  for (const file of local?.files ?? []) followModule(walk, 'Python', file, { ...context, need });
  if (!isPackage || isProvidedElsewhere(name)) return;
  for (const module of modules)
    walk.usage.imports.push({ ecosystem: 'pip', module, need, file: describe(context.source) });
}

export function addJavaScriptImport(walk: Walk, specifier: string, context: Context): void {
  const { source, need } = context;
  if (/^[./]/.test(specifier)) {
    const file = findJavaScriptFile(specifier, source) ?? walk.findFile(specifier, context);
    if (file && findLanguage(file.path) === 'JavaScript') followModule(walk, 'JavaScript', file, context);
    return;
  }
  const name = specifier.split('/', specifier.startsWith('@') ? 2 : 1).join('/');
  if (!isPackageName(name) || isBuiltin(name) || name === 'bun' || isVendored(name, source)) return;
  // A bundler or a tsconfig.json may resolve `src/a` from the project's root.
  const own =
    name !== specifier && !KNOWN_NPM_PACKAGES.has(name) && findJavaScriptFile(specifier, { ...source, path: '.' });
  if (own) {
    followModule(walk, 'JavaScript', own, context);
    return;
  }
  const manifest = findNearest('package.json', source);
  const listed = manifest && walk.spend(readSource(manifest).length) ? readPackageJson(manifest) : undefined;
  const range = listed?.dependencies.get(name) ?? listed?.devDependencies.get(name);
  if (manifest && range !== undefined) walk.request('npm', [`${name}@${range}`], toUse(manifest, need));
  else walk.usage.imports.push({ ecosystem: 'npm', module: name, need, file: describe(source) });
}
