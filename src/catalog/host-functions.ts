/** Wraps a function of the embedding program, passed to `catalog.register`, as a catalog entry. */
import { SandboxError } from '../errors.ts';
import { buildSkill, type HostFunction, type HostFunctionContext, type Skill } from '../skill/skill.ts';
import { computeDigest } from '../skill/snapshot.ts';
import type { CatalogEntry } from './entry.ts';

/** The function to run, together with the same fields as in `skill.yaml`. */
export interface HostSkill<Input = unknown> {
  name: string;
  run(input: Input, context: HostFunctionContext): unknown;
  [field: string]: unknown;
}

function invalidFunctionError(problem: string): SandboxError {
  const hint = 'Call register({ name, description, parameters, run }).';
  return new SandboxError('INVALID_SKILL', `The function cannot be registered: ${problem}`, hint);
}

export function toHostEntry(definition: HostSkill<never>): CatalogEntry {
  const { run, ...fields }: Partial<HostSkill<never>> = Object(definition);
  if (typeof run !== 'function') throw invalidFunctionError('"run" must be a function.');
  // These files never run. They give the function a manifest and a digest, like any other skill.
  const toFile = (text: string) => ({ bytes: Buffer.from(text), executable: false });
  const manifest = JSON.stringify({ ...fields, entry: 'index.js', form: 'function' });
  const files = new Map(Object.entries({ 'index.js': toFile(String(run)), 'skill.yaml': toFile(manifest) }));
  const origin = `host://${fields.name}`;
  const built = buildSkill({ folder: origin }, { files, digest: computeDigest(files), bytes: 0, warnings: [] });
  if (built.name !== fields.name)
    throw invalidFunctionError('its name must be made of lower-case letters, digits, ".", "_" and "-".');
  // A third-party manifest only gets warnings, but the embedding program can fix its own, so these are errors.
  if (built.warnings.length > 0) throw invalidFunctionError(built.warnings.join(' '));
  const skill: Skill = { ...built, sources: [origin], hostFunction: run.bind(definition) as HostFunction };
  const names = { ownName: skill.name, aliases: [`host:${skill.name}`] };
  return { ...skill.manifest, ...names, kind: 'host', skill, hasEntry: true, sources: [origin] };
}
