/** Decides what becomes of the files that a call leaves in its working directory. */
import { accessSync, constants, existsSync, statSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import type { Broker } from '../broker/broker.ts';
import type { BroughtIn } from '../broker/files/bring-in.ts';
import { findChanges } from '../broker/files/changes.ts';
import { saveOut } from '../broker/files/save-out.ts';
import { causeOf, SandboxError } from '../errors.ts';
import { PACKAGE_ROOT, stateDir } from '../paths.ts';
import type { Policy } from '../policy/policy.ts';
import type { Skill } from '../skill/skill.ts';
import type { Meta } from './envelope.ts';

/** Found out before the run, so that no work is done only to be lost. */
export function requireWritable(outDir: string): void {
  let nearest = resolve(outDir);
  while (!existsSync(nearest)) nearest = dirname(nearest);
  try {
    if (!statSync(nearest).isDirectory()) throw new Error('a file is in its way');
    accessSync(nearest, constants.W_OK);
  } catch (error) {
    throw new SandboxError(
      'INVALID_INPUT',
      `Files cannot be saved to ${outDir}: ${causeOf(error)}.`,
      'Give --out a folder that you can write to.',
    );
  }
}

/** Paths where a new file would change what a later call runs, or what it may do. */
function guardedPaths({ location }: Skill, { files, secrets }: Policy): string[] {
  // A manifest beside a lone file would have its next call carry in the whole folder.
  const own =
    location.folder === undefined
      ? [location.file, ...['skill.md', 'skill.yaml', 'skill.yml'].map((name) => join(dirname(location.file), name))]
      : [location.folder];
  return [
    stateDir(),
    ...['skills', '.agents/skills'].map((folder) => resolve(folder)),
    ...['bin', 'dist', 'policies', 'node_modules'].map((folder) => join(PACKAGE_ROOT, folder)),
    ...own,
    ...files,
    ...[...secrets.values()].flatMap(({ from }) => (from.kind === 'file' ? [from.path] : [])),
  ];
}

export interface Delivery {
  broker: Broker;
  brought: BroughtIn[];
  skill: Skill;
  policy: Policy;
  outDir: string | undefined;
  /** A run that was stopped may have been half way through a file. */
  wasStopped: boolean;
}

export async function deliverFiles({
  broker,
  brought,
  skill,
  policy,
  outDir,
  wasStopped,
}: Delivery): Promise<Pick<Meta, 'files' | 'outDir'>> {
  const { journal } = broker;
  const changes = await findChanges(broker.files, brought, journal);
  const files = changes.files.map(({ path, bytes, sha256 }) => ({ path, bytes, sha256 }));
  if (files.length === 0) return { files, outDir: null };
  if (wasStopped || outDir === undefined) {
    journal.warn(
      `The files that the skill wrote were discarded: ${wasStopped ? 'it was stopped, so they may be incomplete' : 'the call names no folder to save them to'}.`,
    );
    return { files, outDir: null };
  }
  const saved = await saveOut(changes, outDir, guardedPaths(skill, policy), journal);
  return { files, outDir: saved ? resolve(outDir) : null };
}
