/** The packages that a call wants. */
import { parseJson } from '../json.ts';
import type { PolicySettings } from '../policy/settings.ts';
import { type Declared, declaredDependencies, fromPolicy } from '../skill/dependencies.ts';
import type { RunnableSkill } from '../skill/skill.ts';

/** For pip and for npm, the skill's own list, or the policy's where it has none. */
export function dependenciesOf(
  skill: RunnableSkill,
  script: string | undefined,
  { dependencies }: PolicySettings,
): Declared {
  const [own, given] = [declaredDependencies(skill, script), fromPolicy(dependencies)];
  return {
    pip: own.pip.length > 0 ? own.pip : given.pip,
    npm: own.npm ?? given.npm,
    warnings: [...own.warnings, ...given.warnings],
  };
}

/** For a person to read. */
export function packagesIn({ pip, npm }: Declared): string[] {
  const { dependencies, optionalDependencies } = parseJson(npm?.manifest ?? '{}');
  const ofNpm = Object.entries({ ...dependencies, ...optionalDependencies }).map(
    ([name, range]) => `npm: ${name}@${range}`,
  );
  return [...pip.map((line) => `pip: ${line.replace(/ +--hash.*/, '')}`), ...ofNpm];
}
