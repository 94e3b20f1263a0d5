/** Chooses the output directory for the files that a run leaves behind, and saves or discards them. */
import { accessSync, constants, existsSync, statSync } from 'node:fs';
import { mkdtemp } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { compareByPath } from '../broker/files/fs-entry.ts';
import { describeCause, invalidInput } from '../errors.ts';
import { formatPathList, isWithin, resolveRealPath } from '../paths.ts';
import { describeReason } from './change-set.ts';
import type { Permissions } from './hold.ts';
import { createInsideMover, findGitRoot } from './roots.ts';
import { type DeliveryResult, listUnsaved, NO_CHANGES, type RunOutput, type SaveContext, saveChanges } from './save.ts';

/** Called before the run, so that a skill does not do work that cannot be saved. */
export function assertWritable(outDir: string): void {
  let nearest = resolve(outDir);
  while (!existsSync(nearest)) nearest = dirname(nearest);
  try {
    if (!statSync(nearest).isDirectory()) throw new Error('a file is in its way');
    accessSync(nearest, constants.W_OK);
  } catch (error) {
    throw invalidInput(
      `Files cannot be saved to ${outDir}: ${describeCause(error)}.`,
      'Give --out a folder that you can write to.',
    );
  }
}

interface DeliveryOptions extends Permissions {
  /** The output directory that the caller named. */
  outDir: string | undefined;
  /** Without `outDir`, the changes are saved in the workspace. */
  workspaceDir: string | undefined;
  /** The entry point's default output directory. */
  defaultOutDir: string | undefined;
  /** The workspace that the caller named, even if the policy has kept the skill out of it. */
  namedWorkspace: string | undefined;
  /** The caller is confined to one directory, so its files may go only to `defaultOutDir`. */
  isConfined: boolean;
  /** The files were saved in a task's persistent working directory, so they need no output directory. */
  isPersisted: boolean;
}

/** Returns undefined if the call has no output directory. */
async function chooseOutDir({
  outDir,
  workspaceDir,
  defaultOutDir,
  namedWorkspace,
  isConfined,
  isPersisted,
  reserved,
}: DeliveryOptions): Promise<string | undefined> {
  if (isConfined) return workspaceDir ?? defaultOutDir;
  if (outDir || workspaceDir) return outDir ?? workspaceDir;
  const createTempDir = () => mkdtemp(join(tmpdir(), 'sandbox-out-'));
  // A caller that names a workspace expects the files to be kept, even if the policy keeps this skill out of it.
  if (!defaultOutDir) return namedWorkspace && !isPersisted ? createTempDir() : undefined;
  // The default may be in a skill's directory, or in a project that this skill must not touch. Its files are still kept.
  const real = await resolveRealPath(resolve(defaultOutDir));
  const isInProject = namedWorkspace && isWithin(await resolveRealPath(resolve(namedWorkspace)), real);
  return reserved.has(real) || isInProject ? createTempDir() : defaultOutDir;
}

/** In any folder but the workspace, the paths of its outside git directory would lead somewhere else. */
function withGitDirInside(output: RunOutput, gitRoot: string | undefined): RunOutput {
  if (!gitRoot) return output;
  const move = createInsideMover(output.edits, gitRoot);
  const edits = output.edits.map((edit) => ({ ...edit, path: move(edit.path) })).sort(compareByPath);
  const files = new Map(Array.from(output.files, ([path, file]) => [move(path), file]));
  return { ...output, edits, files };
}

export async function deliverFiles(
  context: SaveContext,
  run: RunOutput,
  options: DeliveryOptions,
): Promise<DeliveryResult> {
  const { eventLog } = context;
  const outDir = await chooseOutDir(options);
  const realDir = outDir && (await resolveRealPath(resolve(outDir)));
  const { dir: folder = '', gitDir } = run.tree.workspace ?? {};
  const isInWorkspace = realDir === folder;
  const output = isInWorkspace ? run : withGitDirInside(run, findGitRoot({ folder, gitDir }));

  // A deletion reaches the host only if the file came from the same path in the output directory.
  const { edits = [], ignored = [] } = Object.groupBy(output.edits, ({ path, source, entry }) =>
    entry || (realDir && source === join(realDir, path)) ? 'edits' : 'ignored',
  );
  const deletedCopies = ignored.filter(({ source, original }) => source && original?.kind !== 'directory');
  if (deletedCopies.length > 0) {
    const paths = formatPathList(deletedCopies.map(({ path }) => path));
    eventLog.warn(`The skill removed its copy of ${deletedCopies.length} of your files. Yours remain: ${paths}.`);
  }
  if (edits.length === 0) return NO_CHANGES;

  if (outDir && realDir) {
    const roots = { folder: realDir, ...(isInWorkspace && gitDir && { gitDir }) };
    const destination = { ...options, outDir: resolve(outDir), roots, isNamed: options.outDir !== undefined };
    return saveChanges(context, { ...output, edits }, destination);
  }
  const files = listUnsaved(edits);
  if (options.isPersisted) return { ...NO_CHANGES, files };
  const reason = describeReason({ kind: 'no-folder' });
  eventLog.warn(`The files that the skill wrote were discarded: ${reason}.`);
  return { files, changes: { state: 'discarded', reasons: [reason] }, outDir: null };
}
