/** Decides which package provides each thing that code uses. The more explicit source always wins. */
import { normalizeName } from '../declarations/python-syntax.ts';
import type { NamedPackage } from './install-lines.ts';
import { type Ecosystem, type InferredPackage, isSurer, leastSure, type Need } from './need.ts';
import { keyOf, type PackageSpec, parseSpec } from './specs.ts';
import { KNOWN_NPM_PACKAGES } from './tables/npm.ts';
import { findDistributions, isKnownDistribution } from './tables/python.ts';
import {
  isDevelopmentTool,
  isLarge,
  LOCAL_MODULE_NAMES,
  PACKAGES_BY_PROGRAM,
  PYTHON_PROGRAMS,
} from './tables/traits.ts';
import type { Usage } from './walk.ts';

/** What the skill says about packages, apart from the code that the call reaches. */
export interface Sources {
  /** The skill's declarations and the policy's. They are installed anyway, so they are never inferred. */
  declared: PackageSpec[];
  /** The `devDependencies` of the skill's `package.json`. */
  development: NamedPackage[];
  /** The packages of install lines in the instructions. */
  documented: NamedPackage[];
  /** Returns the file whose list of requirements has this name: the instructions, or the importing file. */
  findListing(name: string, importer: string): string | undefined;
  /** The imports of all of the skill's scripts. */
  allImports: Usage['imports'];
}

type Choice = PackageSpec & Partial<InferredPackage> & Pick<InferredPackage, 'need' | 'source'>;

/** Instructions that list more packages than this, and whose scripts use none of them, are a catalogue. */
const MAX_UNUSED_PACKAGES = 12;
const MAX_USES = 20;

/** Drops what a package's name often has and its module's has not: `python-foo`, `foo-sdk` and `pyfoo` give `foo`. */
const toStem = (name: string) =>
  normalizeName(name)
    .replace(/^@.*\/|^py(?:thon)?-?|-(?:py|python|sdk|client|api|cli|core|lib|binary)$/g, '')
    .replaceAll('-', '');

const isKnown = ({ ecosystem, name }: PackageSpec) =>
  ecosystem === 'pip' ? isKnownDistribution(name) : KNOWN_NPM_PACKAGES.has(name);

/** Returns the packages that an import may come from, the best first. `isGuessed` means that no table has it. */
function listCandidates({ ecosystem, module }: Usage['imports'][number]) {
  const known = ecosystem === 'pip' ? findDistributions(module) : undefined;
  // Many distributions share these top-level names.
  const depth = module.startsWith('google.cloud.') ? 3 : /^(?:google|azure)\./.test(module) ? 2 : 1;
  const provided = ecosystem === 'npm' ? module : (known?.module ?? module.split('.', depth).join('.'));
  const candidates = (known?.distributions ?? [provided]).flatMap((text) => parseSpec(ecosystem, text) ?? []);
  return { provided, candidates, isGuessed: ecosystem === 'pip' ? !known : !KNOWN_NPM_PACKAGES.has(module) };
}

/** Finds packages by name, or by the stem of their name. Of several, the first that gives a version or extras wins. */
function createIndex<Named extends PackageSpec & { isOptional?: boolean }>(packages: Named[]) {
  const [byName, byStem] = [new Map<string, Named>(), new Map<string, Named>()];
  for (const each of packages) {
    const first = byName.get(keyOf(each));
    const isBetter = !first || (!each.isOptional && (first.isOptional || first.spec === first.name));
    if (!isBetter || (first && !first.isOptional && each.spec === each.name)) continue;
    byName.set(keyOf(each), each);
    byStem.set(`${each.ecosystem} ${toStem(each.name)}`, each);
  }
  const findSimilar = (ecosystem: Ecosystem, name: string) => byStem.get(`${ecosystem} ${toStem(name)}`);
  return {
    all: [...byName.values()],
    findForImport(use: Usage['imports'][number]): Named | undefined {
      const { provided, candidates, isGuessed } = listCandidates(use);
      const exact = candidates.map((each) => byName.get(keyOf(each))).find(Boolean);
      return exact ?? (isGuessed && use.ecosystem === 'pip' ? findSimilar('pip', provided) : undefined);
    },
    findForProgram(program: string, ecosystems: Ecosystem[] = ['pip', 'npm']): Named | undefined {
      const name = PACKAGES_BY_PROGRAM.get(program)?.[0] ?? program;
      return ecosystems
        .map((each) => byName.get(keyOf({ ecosystem: each, name })) ?? findSimilar(each, name))
        .find(Boolean);
    },
    get: (spec: PackageSpec) => byName.get(keyOf(spec)),
  };
}

export function choosePackages(usage: Usage, sources: Sources): InferredPackage[] {
  const declared = createIndex(sources.declared);
  const requested = createIndex(usage.requests);
  const named = createIndex([...sources.documented, ...sources.development]);
  const hinted = createIndex(usage.hints);
  const chosen = new Map<string, InferredPackage>();

  function add({
    ecosystem,
    name,
    spec,
    need,
    source,
    isGuessed = false,
    isRequested = false,
    modules = [],
    programs = [],
  }: Choice): void {
    if (declared.get({ ecosystem, name, spec })) return;
    const key = keyOf({ ecosystem, name });
    const entry = chosen.get(key) ?? {
      ecosystem,
      name,
      spec,
      need,
      source,
      isGuessed,
      isRequested,
      isShared: false,
      modules,
      programs,
    };
    if (isSurer(need, entry.need)) entry.need = need;
    entry.modules = [...new Set([...entry.modules, ...modules])].slice(0, MAX_USES);
    entry.programs = [...new Set([...entry.programs, ...programs])].slice(0, MAX_USES);
    chosen.set(key, entry);
  }
  const addNamed = (found: NamedPackage, need: Need, extra?: Partial<Choice>) =>
    add({ ...found, need, source: `named in ${found.file}`, ...extra });

  const declaresNpm = declared.all.some(({ ecosystem }) => ecosystem === 'npm');
  // The skill's and the caller's requests come first, so that a project's own never makes a guess of one of them.
  for (const request of usage.requests.toSorted((a, b) => Number(!!a.isFromProject) - Number(!!b.isFromProject))) {
    const { ecosystem, program, need, file, isFromProject } = request;
    const source = `asked for by ${isFromProject ? "the project's " : ''}${file}`;
    const asked = { programs: program ? [program] : [], isRequested: true };
    if (program && declared.findForProgram(program, [ecosystem])) continue;
    const documented = program ? named.findForProgram(program, [ecosystem]) : named.get(request);
    const own = requested.get(request) ?? request;
    const renamed = ecosystem === 'npm' && parseSpec('npm', PACKAGES_BY_PROGRAM.get(program ?? '')?.[0] ?? '');
    // `npx NAME` runs a declared package's program if one has that name, and a stranger may own the package NAME.
    const isGuessed = !!program && program !== 'bun' && ecosystem === 'npm' && !isKnown(request) && declaresNpm;
    // Anyone may have written a project, so a person must see a package that only it names.
    if (isFromProject && !isKnown(request) && !documented && !renamed)
      add({ ...own, need, source, ...asked, isGuessed: true });
    else if (own.spec !== own.name) add({ ...own, need, source, ...asked });
    else if (documented) addNamed(documented, need, asked);
    else if (renamed) add({ ...renamed, need, source, ...asked });
    else add({ ...own, need, source, ...asked, isGuessed });
  }

  // These packages are named, and no import accounts for them. One of them may provide an import that no table has.
  const imports = [...usage.imports, ...sources.allImports];
  const listUnaccounted = <Named extends PackageSpec>(index: ReturnType<typeof createIndex<Named>>) => {
    const accounted = new Set(imports.map(index.findForImport));
    return index.all.filter((each) => !accounted.has(each) && !isKnown(each) && each.ecosystem === 'pip');
  };
  const mayBeProvided = listUnaccounted(declared).length > 0 || listUnaccounted(requested).length > 0;
  const providers = [...listUnaccounted(hinted), ...listUnaccounted(named)]
    .filter(({ isOptional }) => !isOptional)
    .slice(0, MAX_UNUSED_PACKAGES);

  const namedEcosystems = new Set([...declared.all, ...requested.all, ...named.all].map((each) => each.ecosystem));

  for (const use of usage.imports) {
    const { ecosystem, need, file } = use;
    if (declared.findForImport(use)) continue;
    const { provided, candidates, isGuessed } = listCandidates(use);
    const found = { need, source: `${use.isImplicit ? 'used' : 'imported'} by ${file}`, modules: [provided] };
    const request = requested.findForImport(use);
    const documented = named.findForImport(use) ?? (isGuessed ? hinted.findForImport(use) : undefined);
    const [best] = candidates;
    const listing = best && isGuessed && sources.findListing(best.name, file);
    if (request) add({ ...request, ...found });
    else if (documented) addNamed(documented, need, { modules: [provided] });
    else if (best && !isGuessed) add({ ...best, ...found });
    else if (LOCAL_MODULE_NAMES.has(provided)) continue;
    else if (best && listing) add({ ...best, ...found, source: `named in ${listing}` });
    else if (ecosystem === 'pip' && mayBeProvided) continue;
    else if (ecosystem === 'pip' && providers.length > 0)
      for (const provider of providers) addNamed(provider, need, { modules: [provided] });
    else if (best && isSurer(need, 'optional')) {
      // A package that the skill names may bring the module with it.
      const hasNamed = namedEcosystems.has(ecosystem);
      add({ ...best, ...found, need: leastSure(need, hasNamed ? 'possible' : 'required'), isGuessed });
    }
  }

  for (const { name, need, file } of usage.programs) {
    const documented = declared.findForProgram(name)
      ? undefined
      : (named.findForProgram(name) ?? hinted.findForProgram(name));
    if (documented) addNamed(documented, need, { programs: [name] });
    else if (PYTHON_PROGRAMS.has(name) && (need === 'required' || !isDevelopmentTool(name)))
      add({ ecosystem: 'pip', name, spec: name, need, source: `run by ${file}`, programs: [name] });
  }

  // A package on the same install line as a used one may be its plugin or its back end, which nothing imports.
  const lineOf = ({ file, command }: NamedPackage) => `${file} ${command}`;
  const usedLines = new Set(named.all.filter((each) => each.command && chosen.has(keyOf(each))).map(lineOf));
  const used = [...chosen.keys()];
  const companions = named.all.filter((each) => {
    const isPlugin = used.slice(0, MAX_USES).some((key) => keyOf(each).startsWith(`${key}-`));
    return usedLines.has(lineOf(each)) && !chosen.has(keyOf(each)) && (isPlugin || !each.isOptional);
  });
  for (const each of companions.slice(0, MAX_UNUSED_PACKAGES)) addNamed(each, 'optional');

  const unused = named.all.filter((each) => each.isPrerequisite && !chosen.has(keyOf(each)));
  for (const each of unused.length > MAX_UNUSED_PACKAGES ? [] : unused)
    addNamed(each, usage.computedImports.has(each.ecosystem) ? 'optional' : 'related');

  // A large package is worth its download only if the call needs it, or may use it and the instructions ask for it.
  return [...chosen.values()].filter(
    (each) =>
      !isLarge(each.name, each.spec) ||
      each.need === 'required' ||
      (each.need === 'possible' && (requested.get(each) || named.get(each)?.isOptional === false)),
  );
}
