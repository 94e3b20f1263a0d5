/** Makes a skill of one of the host's own functions. */
import { SandboxError } from '../errors.ts';
import { assemble, type TrustedContext, type TrustedFunction } from '../skill/skill.ts';
import { digestOf } from '../skill/snapshot.ts';
import type { Entry } from './entry.ts';

/** A manifest's fields, as in `skill.yaml`, and the function. */
export interface HostSkill<Input = unknown> {
  name: string;
  run(input: Input, context: TrustedContext): unknown;
  [field: string]: unknown;
}

export function toHostEntry(definition: HostSkill<never>): Entry {
  const { run, ...fields }: Partial<HostSkill<never>> = Object(definition);
  const refuse = (problem: string) =>
    new SandboxError(
      'INVALID_SKILL',
      `The function cannot be registered: ${problem}`,
      'Call register({ name, description, parameters, run }).',
    );
  if (typeof run !== 'function') throw refuse('"run" must be a function.');
  const files = new Map(
    Object.entries({
      'index.js': String(run),
      'skill.yaml': JSON.stringify({ ...fields, entry: 'index.js', form: 'function' }),
    }).map(([path, text]) => [path, { bytes: Buffer.from(text), executable: false }]),
  );
  const origin = `host://${fields.name}`;
  const assembled = assemble({ folder: origin }, { files, digest: digestOf(files), bytes: 0, warnings: [] });
  if (assembled.name !== fields.name) throw refuse('its name must be made of a-z, 0-9, ".", "_" and "-".');
  // For a stranger's manifest this is only a warning. The host can mend its own.
  if (assembled.warnings.length > 0) throw refuse(assembled.warnings.join(' '));
  const skill = { ...assembled, sources: [origin], trusted: run.bind(definition) as TrustedFunction };
  return { ...skill.manifest, kind: 'host', skill, hasEntry: true, sources: [origin] };
}
