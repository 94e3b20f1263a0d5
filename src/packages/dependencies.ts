/** Finds the pip and npm packages that a call needs. Only packages from the operator's registries are accepted. */
import { parseJson } from '../json.ts';
import type { PolicySettings } from '../policy/settings.ts';
import type { RunnableSkill } from '../skill/skill.ts';
import { createNpmProject, type NpmProject, readNpmProject } from './declarations/npm.ts';
import { parseRequirement, toPipLines } from './declarations/pep508.ts';
import { readPythonRequirements } from './declarations/python.ts';
import { DeclarationReader } from './declarations/reader.ts';

export interface Dependencies {
  /** Lines of a requirements file, sorted and distinct. */
  pip: string[];
  npm: NpmProject | undefined;
  warnings: string[];
}

const cache = new WeakMap<RunnableSkill['snapshot'], Map<string | undefined, Dependencies>>();

/** `script` is undefined for a shell command. The result is cached, so it must not be changed. */
export function readSkillDependencies(skill: RunnableSkill, script: string | undefined): Dependencies {
  const byScript = cache.get(skill.snapshot) ?? new Map<string | undefined, Dependencies>();
  let declared = byScript.get(script);
  if (!declared) {
    const reader = new DeclarationReader(skill.snapshot.files);
    const pip = toPipLines(readPythonRequirements(reader, script), reader);
    declared = { pip, npm: readNpmProject(reader, script), warnings: reader.warnings };
    cache.set(skill.snapshot, byScript.set(script, declared));
  }
  return declared;
}

/** Parses the policy's `dependencies` key, by the same rules as a skill's own files. */
export function parsePolicyDependencies({ pip, npm }: { pip: string[]; npm: string[] }): Dependencies {
  const reader = new DeclarationReader(new Map());
  const requirements = pip.flatMap((text) => parseRequirement(text, "The policy's dependencies.pip", reader) ?? []);
  return {
    pip: toPipLines(requirements, reader),
    npm: createNpmProject(npm, "The policy's dependencies.npm", reader),
    warnings: reader.warnings,
  };
}

/** For each of pip and npm, returns the skill's own list, or the policy's if the skill has none. */
export function findDependencies(
  skill: RunnableSkill,
  script: string | undefined,
  { dependencies }: PolicySettings,
): Dependencies {
  const [own, fromRule] = [readSkillDependencies(skill, script), parsePolicyDependencies(dependencies)];
  return {
    pip: own.pip.length > 0 ? own.pip : fromRule.pip,
    npm: own.npm ?? fromRule.npm,
    warnings: [...own.warnings, ...fromRule.warnings],
  };
}

/** Returns one line for each package, for display. */
export function describePackages({ pip, npm }: Dependencies): string[] {
  const { dependencies, optionalDependencies } = parseJson(npm?.manifest ?? '{}');
  const npmPackages = Object.entries({ ...dependencies, ...optionalDependencies }).map(
    ([name, range]) => `npm: ${name}@${range}`,
  );
  return [...pip.map((line) => `pip: ${line.replace(/ +--hash.*/, '')}`), ...npmPackages];
}
