/** Estimates, without starting a sandbox, what a skill's first call would have to build or install. */
import { describePackages, findDependencies } from '../packages/dependencies.ts';
import type { EffectivePolicy } from '../policy/effective.ts';
import { listScripts, type Skill } from '../skill/skill.ts';
import { detectLanguage } from './language.ts';

/** `image` identifies the image that the skill needs, if any. A script's imports are not scanned, so a need can be missed. */
export function estimateSetup(skill: Skill, policy: EffectivePolicy): { image?: string; hasPackages: boolean } {
  if (policy.backend === 'isolate') return { hasPackages: false };
  const scripts = listScripts(skill);
  const declaresPackages = (script?: string) => describePackages(findDependencies(skill, script, policy)).length > 0;
  const hasPackages = policy.install === 'allow' && [undefined, ...scripts].some(declaresPackages);
  const hasOtherLanguage = scripts.some((script) => detectLanguage(skill, script) !== 'JavaScript');
  const needsImage = policy.backend !== 'auto' || hasPackages || hasOtherLanguage;
  const image = [policy.container.image, ...(policy.dependencies.apt ?? [])].join(' ');
  return { image: needsImage ? image : undefined, hasPackages };
}
