/** Infers the packages that a call needs and that nothing declares. It reads text only, and runs none of it. */
import { hash } from 'node:crypto';
import { existsSync } from 'node:fs';
import { dirname, join, posix } from 'node:path';
import type { Workspace } from '../../broker/workspace/workspace.ts';
import type { PolicySettings } from '../../policy/settings.ts';
import { rewriteCommand } from '../../shell/rewrite.ts';
import { UserFiles } from '../../shell/user-files.ts';
import { getHome } from '../../skill/folder-names.ts';
import type { RunnableSkill } from '../../skill/skill.ts';
import { findDependencies, listNpmRanges } from '../dependencies.ts';
import { choosePackages, type Sources } from './choose-packages.ts';
import { FileSet, findLanguage, readSource, WorkFileSet } from './files.ts';
import { type NamedPackage, readInstructions } from './install-lines.ts';
import { findListedNames } from './listed-names.ts';
import { type InferredPackage, NEEDS } from './need.ts';
import { omitProvided } from './project-venv.ts';
import { readPackageJson } from './projects.ts';
import { keyOf, type PackageSpec, parseSpec } from './specs.ts';
import { findDistributions } from './tables/python.ts';
import { isDevelopmentTool, isLarge } from './tables/traits.ts';
import { isToolScript } from './tool-scripts.ts';
import { collectFromCommand, collectFromScripts } from './usage.ts';
import type { Usage } from './walk.ts';

export interface InferenceRequest {
  skill: RunnableSkill;
  policy: PolicySettings;
  /** One of `script` and `command` is set. */
  script?: string;
  command?: string;
  args?: string[];
  /** What a command may run besides the skill's files: its standard input, and the files in its working directory. */
  stdin?: string;
  inputFiles?: ReadonlyMap<string, { readonly bytes: Buffer }>;
  workspace?: Workspace;
}

const MAX_PACKAGES = 100;
/** If the skill's other scripts need more packages than this, a call gets only its own. */
const MAX_SHARED_PACKAGES = 40;
const MAX_CACHED_CALLS = 100;
/** A script lists its requirements in its first comment. */
const HEADER_LENGTH = 3000;

/** What is the same for all calls of one version of a skill. Each part is worked out when it is first needed. */
class SkillFacts {
  readonly files: FileSet;
  readonly results = new Map<string, InferredPackage[]>();
  readonly #skill: RunnableSkill;
  readonly #home: string;
  readonly #instructions: string | undefined;
  readonly #listedNames = new Map<string, Set<string>>();
  #documented: NamedPackage[] | undefined;
  #usage: Usage | undefined;

  constructor(skill: RunnableSkill) {
    this.files = new FileSet(skill.snapshot.files);
    this.#skill = skill;
    this.#home = getHome(skill);
    const isInstructions = (path: string) =>
      path.startsWith(this.#home) && /^skill\.md$/i.test(path.slice(this.#home.length));
    this.#instructions = skill.snapshot.files.keys().find(isInstructions);
  }

  get documented(): NamedPackage[] {
    this.#documented ??= readInstructions(this.files, this.#instructions);
    return this.#documented;
  }

  readonly findListing: Sources['findListing'] = (name, importer) =>
    [this.#instructions, importer].find((path) => {
      if (path === undefined || !this.files.has(path)) return false;
      if (!this.#listedNames.has(path)) {
        const text = readSource({ files: this.files, path });
        this.#listedNames.set(path, findListedNames(path === importer ? text.slice(0, HEADER_LENGTH) : text));
      }
      return this.#listedNames.get(path)?.has(name);
    });

  get development(): NamedPackage[] {
    return ['package.json', 'scripts/package.json'].flatMap((name) => {
      const file = posix.join(this.#home, name);
      return [...readPackageJson({ files: this.files, path: file }).devDependencies].flatMap(([name, range]) => {
        const parsed = parseSpec('npm', `${name}@${range}`);
        return parsed ? { ...parsed, file, isOptional: true, isPrerequisite: false } : [];
      });
    });
  }

  /** What all of the skill's scripts use. */
  get usage(): Usage {
    if (this.#usage) return this.#usage;
    const scripts = [...this.#skill.snapshot.files.keys()].filter((path) => isToolScript(this.#skill, path));
    const usage = omitNeighbours(collectFromScripts(this.files, scripts.sort(), []), this.#skill);
    // A script that sets up a project installs that project's packages, which the other scripts have no use for.
    this.#usage = { ...usage, requests: usage.requests.filter(({ file }) => !/\.(?:ba)?sh$/i.test(file)) };
    return this.#usage;
  }
}

const factsBySnapshot = new WeakMap<RunnableSkill['snapshot'], SkillFacts>();

function listDeclared({ skill, script, policy }: InferenceRequest): PackageSpec[] {
  const { pip, npm } = findDependencies(skill, script, policy);
  return [
    ...pip.flatMap((line) => parseSpec('pip', line) ?? []),
    ...Object.keys(listNpmRanges(npm)).flatMap((name) => parseSpec('npm', name) ?? []),
  ];
}

/** Adds the packages of the skill's other scripts, so that its next call needs no other approval and no other install. */
function addSharedPackages(
  own: InferredPackage[],
  ofSkill: InferredPackage[],
  { computedImports }: Usage,
): InferredPackage[] {
  const shared = ofSkill.filter(
    ({ isGuessed, name, spec }) => !isGuessed && !isLarge(name, spec) && !isDevelopmentTool(name),
  );
  const all = new Map<string, InferredPackage>();
  for (const each of shared.length > MAX_SHARED_PACKAGES ? [] : shared) {
    // Code that computes what it imports or runs may reach any of the skill's scripts.
    const need = computedImports.has(each.ecosystem) ? 'optional' : 'related';
    all.set(keyOf(each), { ...each, need, isShared: true, isRequested: false });
  }
  for (const each of own) {
    const common = all.get(keyOf(each));
    const isShared = common !== undefined && (each.spec === each.name || each.spec === common.spec);
    const modules = [...new Set([...each.modules, ...(common?.modules ?? [])])];
    all.set(
      keyOf(each),
      isShared
        ? {
            ...each,
            spec: common.spec,
            modules,
            isGuessed: false,
            isShared,
          }
        : each,
    );
  }
  return [...all.values()];
}

/** A shell script runs commands in the project, as a command does. The words in other code that name files are only guesses. */
const selectWorkspace = ({ script, workspace }: InferenceRequest) =>
  script === undefined || findLanguage(script) === 'shell' ? workspace : undefined;

function infer(request: InferenceRequest, facts: SkillFacts, declared: PackageSpec[]): InferredPackage[] {
  const { skill, script, command = '', args = [], stdin, inputFiles = new Map() } = request;
  const user = new UserFiles([...inputFiles.keys()], selectWorkspace(request));
  const rewrite = () => rewriteCommand(command, skill, { user }).command;
  const usage =
    script === undefined
      ? collectFromCommand(facts.files, new WorkFileSet(user, inputFiles), rewrite(), args, stdin)
      : omitNeighbours(collectFromScripts(facts.files, [script], args, user), skill);
  const { documented, development, findListing } = facts;
  const sources: Sources = { declared, documented, development, findListing, allImports: [] };
  // A script that uses no package gets none, and the skill's other scripts are not even read.
  const isUnneeded = ({ need }: InferredPackage) => need === 'related';
  const mayUseNone = script !== undefined && usage.imports.length + usage.computedImports.size + declared.length === 0;
  if (mayUseNone && choosePackages(usage, sources).every(isUnneeded)) return [];

  sources.allImports = facts.usage.imports;
  const all = addSharedPackages(choosePackages(usage, sources), choosePackages(facts.usage, sources), usage);
  return omitProvided(all, user, usage.venvs)
    .sort((a, b) => NEEDS.indexOf(a.need) - NEEDS.indexOf(b.need))
    .slice(0, MAX_PACKAGES)
    .sort((a, b) => b.ecosystem.localeCompare(a.ecosystem) || (a.name < b.name ? -1 : 1));
}

/** A script that was loaded alone may import a file beside it. That is no package, and `--root` would bring it along. */
function omitNeighbours(usage: Usage, { location }: RunnableSkill): Usage {
  if (location.folder !== undefined) return usage;
  const isBeside = ({ ecosystem, module }: Usage['imports'][number]) => {
    const path = join(dirname(location.file), module.split('.', 1)[0] ?? '');
    return (
      ecosystem === 'pip' &&
      (existsSync(`${path}.py`) || existsSync(findDistributions(module) ? `${path}/__init__.py` : path))
    );
  };
  return { ...usage, imports: usage.imports.filter((each) => !isBeside(each)) };
}

/** The result is cached, so it must not be changed. */
export function inferPackages(request: InferenceRequest): InferredPackage[] {
  const { skill, script, command, args = [], stdin, inputFiles } = request;
  const facts = factsBySnapshot.get(skill.snapshot) ?? new SkillFacts(skill);
  factsBySnapshot.set(skill.snapshot, facts);
  const declared = listDeclared(request);
  if (stdin || inputFiles?.size || selectWorkspace(request)) return infer(request, facts, declared);

  // Python and JavaScript arguments are mostly data, which would make every call's key a new one.
  const relevantArgs = /\.(?:py|[mc]?[jt]s)$/i.test(script ?? '')
    ? args.filter((arg) => /^-(?:h|-help|-version)$/.test(arg))
    : args;
  const key = hash('sha256', JSON.stringify([script, command, relevantArgs, declared]));
  const result = facts.results.get(key) ?? infer(request, facts, declared);
  if (facts.results.size >= MAX_CACHED_CALLS) facts.results.clear();
  facts.results.set(key, result);
  return result;
}
