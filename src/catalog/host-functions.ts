/** Makes a skill of one of the host's own functions. */
import { SandboxError } from '../errors.ts';
import { buildSkill, type HostFunction, type HostFunctionContext, type Skill } from '../skill/skill.ts';
import { computeDigest } from '../skill/snapshot.ts';
import type { CatalogEntry } from './entry.ts';

/** A manifest's fields, as in `skill.yaml`, and the function. */
export interface HostSkill<Input = unknown> {
  name: string;
  run(input: Input, context: HostFunctionContext): unknown;
  [field: string]: unknown;
}

export function toHostEntry(definition: HostSkill<never>): CatalogEntry {
  const { run, ...fields }: Partial<HostSkill<never>> = Object(definition);
  const invalidFunctionError = (problem: string) =>
    new SandboxError(
      'INVALID_SKILL',
      `The function cannot be registered: ${problem}`,
      'Call register({ name, description, parameters, run }).',
    );
  if (typeof run !== 'function') throw invalidFunctionError('"run" must be a function.');
  const files = new Map(
    Object.entries({
      'index.js': String(run),
      'skill.yaml': JSON.stringify({ ...fields, entry: 'index.js', form: 'function' }),
    }).map(([path, text]) => [path, { bytes: Buffer.from(text), executable: false }]),
  );
  const origin = `host://${fields.name}`;
  const built = buildSkill({ folder: origin }, { files, digest: computeDigest(files), bytes: 0, warnings: [] });
  if (built.name !== fields.name) throw invalidFunctionError('its name must be made of a-z, 0-9, ".", "_" and "-".');
  // For a stranger's manifest this is only a warning. The host can mend its own.
  if (built.warnings.length > 0) throw invalidFunctionError(built.warnings.join(' '));
  const skill: Skill = { ...built, sources: [origin], hostFunction: run.bind(definition) as HostFunction };
  return { ...skill.manifest, kind: 'host', skill, hasEntry: true, sources: [origin] };
}
