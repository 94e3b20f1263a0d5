/** What a skill says that it needs from pip and npm, cut down to packages that come from the operator's registries. */
import { type NpmProject, npmProjectFor, npmProjectOf } from './dependencies/npm.ts';
import { pipLines, requirementOf } from './dependencies/pep508.ts';
import { pythonRequirementsFor } from './dependencies/python.ts';
import { Reading } from './dependencies/reading.ts';
import type { RunnableSkill } from './skill.ts';

export interface Declared {
  /** Lines of a requirements file, sorted and distinct. */
  pip: string[];
  npm: NpmProject | undefined;
  warnings: string[];
}

const known = new WeakMap<RunnableSkill['snapshot'], Map<string | undefined, Declared>>();

/** No `script` means a shell command. The result is shared between calls. */
export function declaredDependencies(skill: RunnableSkill, script: string | undefined): Declared {
  const byScript = known.get(skill.snapshot) ?? new Map<string | undefined, Declared>();
  let declared = byScript.get(script);
  if (!declared) {
    const reading = new Reading(skill.snapshot.files);
    const pip = pipLines(pythonRequirementsFor(reading, script), reading);
    declared = { pip, npm: npmProjectFor(reading, script), warnings: reading.warnings };
    known.set(skill.snapshot, byScript.set(script, declared));
  }
  return declared;
}

/** The policy's `dependencies` key, held to the same rules as a skill's own files. */
export function fromPolicy({ pip, npm }: { pip: string[]; npm: string[] }): Declared {
  const reading = new Reading(new Map());
  const requirements = pip.flatMap((text) => requirementOf(text, "The policy's dependencies.pip", reading) ?? []);
  return {
    pip: pipLines(requirements, reading),
    npm: npmProjectOf(npm, "The policy's dependencies.npm", reading),
    warnings: reading.warnings,
  };
}
