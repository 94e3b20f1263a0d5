/** Finds the pip and npm packages that a call needs. Only packages from the operator's registries are accepted. */
import { parseJson } from '../json.ts';
import type { PolicySettings } from '../policy/settings.ts';
import type { RunnableSkill } from '../skill/skill.ts';
import { createNpmProject, type NpmProject, readNpmProject } from './declarations/npm.ts';
import { listLockedNames } from './declarations/npm-lock.ts';
import { readPythonRequirements } from './declarations/python.ts';
import { normalizeName } from './declarations/python-syntax.ts';
import { DeclarationReader } from './declarations/reader.ts';
import { parseRequirement, toPipLines } from './declarations/requirements.ts';

export interface Dependencies {
  /** Lines of a requirements file, sorted and distinct. */
  pip: string[];
  npm: NpmProject | undefined;
  /** The npm packages that the skill chooses without listing them, in its lock file or its overrides. */
  indirect?: string[];
  /** Packages that are installed on top of the others where that works. One that fails is skipped. */
  inferred: { pip: string[]; npm: string[] };
  /** The versions of Python that the skill asks for, such as `>=3.12`. */
  requiresPython?: string[];
  warnings: string[];
}

const NONE = { pip: [], npm: [] };
const cache = new WeakMap<RunnableSkill['snapshot'], Map<string | undefined, Dependencies>>();

/** `script` is undefined for a shell command. The result is cached, so it must not be changed. */
export function readSkillDependencies(skill: RunnableSkill, script: string | undefined): Dependencies {
  const byScript = cache.get(skill.snapshot) ?? new Map<string | undefined, Dependencies>();
  let declared = byScript.get(script);
  if (!declared) {
    const reader = new DeclarationReader(skill.snapshot.files);
    const pip = toPipLines(readPythonRequirements(reader, script));
    declared = { pip, npm: readNpmProject(reader, script), inferred: NONE, warnings: reader.warnings };
    const direct = listNpmRanges(declared.npm);
    const indirect = declared.npm ? listLockedNames(declared.npm).filter((name) => !Object.hasOwn(direct, name)) : [];
    if (indirect.length > 0) declared.indirect = indirect;
    if (reader.requiresPython.size > 0) declared.requiresPython = [...reader.requiresPython].slice(0, 10);
    cache.set(skill.snapshot, byScript.set(script, declared));
  }
  return declared;
}

/** Parses the policy's `dependencies` key, by the same rules as a skill's own files. */
export function parsePolicyDependencies({ pip, npm }: { pip: string[]; npm: string[] }): Dependencies {
  const reader = new DeclarationReader(new Map());
  const requirements = pip.flatMap((text) => parseRequirement(text, "The policy's dependencies.pip", reader) ?? []);
  return {
    pip: toPipLines(requirements),
    npm: createNpmProject(npm, "The policy's dependencies.npm", reader),
    inferred: NONE,
    warnings: reader.warnings,
  };
}

/** Returns the name in a requirement, normalized as a package index compares names. */
const toPipName = (line: string) => normalizeName(/^[\w.-]*/.exec(line)?.[0] ?? '');

/** Returns the project's direct packages, each with its version range. */
export function listNpmRanges(project: NpmProject | undefined): Record<string, string> {
  const { dependencies, optionalDependencies } = parseJson(project?.manifest ?? '{}');
  return { ...dependencies, ...optionalDependencies };
}

const withoutHashes = (line: string) => line.replace(/ +--hash.*/, '');

function mergePip(own: string[], fromPolicy: string[]): string[] {
  const versioned = new Set(own.filter((line) => /[^\w.-]/.test(line)).map(toPipName));
  const added = fromPolicy.filter((line) => !versioned.has(toPipName(line)));
  return [...new Set([...own, ...added])].sort();
}

function mergeNpm(own: NpmProject | undefined, fromPolicy: NpmProject | undefined): NpmProject | undefined {
  if (!own || !fromPolicy) return own ?? fromPolicy;
  const [manifest, ranges] = [parseJson(own.manifest), listNpmRanges(own)];
  const added = Object.entries(listNpmRanges(fromPolicy)).filter(
    ([name]) => !Object.hasOwn(ranges, name) || ranges[name] === '*',
  );
  const dependencies = { ...manifest.dependencies, ...Object.fromEntries(added) };
  return { ...own, manifest: JSON.stringify({ ...manifest, dependencies }) };
}

/** Returns the skill's own packages and the policy's. Where both give a version, the skill's applies. */
export function findDependencies(
  skill: RunnableSkill,
  script: string | undefined,
  { dependencies }: PolicySettings,
): Dependencies {
  const [own, fromPolicy] = [readSkillDependencies(skill, script), parsePolicyDependencies(dependencies)];
  return {
    ...own,
    pip: mergePip(own.pip, fromPolicy.pip),
    npm: mergeNpm(own.npm, fromPolicy.npm),
    warnings: [...own.warnings, ...fromPolicy.warnings],
  };
}

/** Returns one line for each package, for display. Remembered approvals hold these lines. */
export function describePackages({ pip, npm }: Dependencies): string[] {
  const npmPackages = Object.entries(listNpmRanges(npm)).map(([name, range]) => `${name}@${range}`);
  return [...pip.map((line) => `pip: ${withoutHashes(line)}`), ...npmPackages.map((spec) => `npm: ${spec}`)];
}
