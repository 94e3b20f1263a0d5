/** The packages that a call wants. */
import { parseJson } from '../json.ts';
import type { PolicySettings } from '../policy/settings.ts';
import type { RunnableSkill } from '../skill/skill.ts';
import { type Dependencies, parsePolicyDependencies, readSkillDependencies } from './declared.ts';

/** For pip and for npm, the skill's own list, or the policy's where it has none. */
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

/** For a person to read. */
export function describePackages({ pip, npm }: Dependencies): string[] {
  const { dependencies, optionalDependencies } = parseJson(npm?.manifest ?? '{}');
  const npmPackages = Object.entries({ ...dependencies, ...optionalDependencies }).map(
    ([name, range]) => `npm: ${name}@${range}`,
  );
  return [...pip.map((line) => `pip: ${line.replace(/ +--hash.*/, '')}`), ...npmPackages];
}
