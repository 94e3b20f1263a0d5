/** Lists the packages that a skill declares, imports or tells an agent to install. Nothing is downloaded. */
import { tryOrUndefined } from '../errors.ts';
import { listNpmRanges, readSkillDependencies } from '../packages/dependencies.ts';
import { FileSet } from '../packages/inference/files.ts';
import { inferPackages } from '../packages/inference/infer.ts';
import { readInstructions } from '../packages/inference/install-lines.ts';
import { type PackageSpec, parseSpec } from '../packages/inference/specs.ts';
import type { PolicySettings } from '../policy/settings.ts';
import { listScripts, type Skill } from '../skill/skill.ts';
import type { Capability } from './report.ts';

const MAX_SCRIPTS = 100;

function listDeclared(skill: Skill, script: string | undefined): PackageSpec[] {
  const { pip, npm } = readSkillDependencies(skill, script);
  return [
    ...pip.flatMap((line) => parseSpec('pip', line) ?? []),
    ...Object.keys(listNpmRanges(npm)).flatMap((name) => parseSpec('npm', name) ?? []),
  ];
}

const toCapability = ({ ecosystem, name }: PackageSpec): Capability => ({
  kind: 'package',
  name: `${ecosystem}:${name}`,
  source: 'static',
});

export function findPackages(skill: Skill, settings: PolicySettings): Capability[] {
  // The list describes the skill, so the packages that the operator's policy adds must not change it.
  const policy = { ...settings, dependencies: { pip: [], npm: [] } };
  const calls = [undefined, ...listScripts(skill).slice(0, MAX_SCRIPTS)];
  // A declaration that no install would accept is left to the rules about dependencies.
  const packages = calls.flatMap(
    (script) =>
      tryOrUndefined(() => [...listDeclared(skill, script), ...inferPackages({ skill, policy, script })]) ?? [],
  );
  const { files } = skill.snapshot;
  const page = files.keys().find((path) => /^skill\.md$/i.test(path));
  const documented = readInstructions(new FileSet(files), page);
  return [...documented.map((found) => ({ ...toCapability(found), file: found.file })), ...packages.map(toCapability)];
}
