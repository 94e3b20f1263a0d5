/**
 * Mounts a workspace's overlays, in a private mount namespace in which bubblewrap starts next. bubblewrap has no
 * `--overlay` before 0.11, and its own cannot limit the size of the upper layer. From the top, the layers are: a tmpfs
 * that takes the skill's writes, a mask that hides and replaces files, and the project, read-only.
 */
import { constants, fstatSync, mkdirSync, openSync, readFileSync, readlinkSync, writeSync } from 'node:fs';
import { AT_FDCWD, Kernel } from '../../src/backends/kernel.ts';
import * as layout from '../../src/backends/process/overlay-layout.ts';
import { parseJson } from '../../src/json.ts';
import { openIdMapping } from './id-mapping.ts';
import { buildMask, copyAttributes } from './mask.ts';
import { SyscallListener } from './syscall-listener.ts';

const MS_NOSUID_NODEV = 2 | 4;
const [AT_EMPTY_PATH, OPEN_TREE_CLONE, MOVE_MOUNT_F_EMPTY_PATH] = [0x1000, 1, 4];
const [MOUNT_ATTR_RDONLY, MOUNT_ATTR_IDMAP] = [1, 0x100000];

const plan: layout.OverlayPlan = parseJson(process.argv[2] ?? '');
const kernel = new Kernel(plan.koffi);

/** Runs one step, and words its failure as a reason for the user. */
async function attempt(problem: string, step: () => unknown): Promise<void> {
  try {
    await step();
  } catch (error) {
    throw new Error(`${problem} (${Object(error).message})`);
  }
}

function mountTmpfs(dir: string, options: string): void {
  mkdirSync(dir, { recursive: true });
  kernel.callOrThrow('mount', 'tmpfs', dir, 'tmpfs', MS_NOSUID_NODEV, options);
}

/** The folder is mounted by its descriptor, so a link that has taken its place, or a parent's, leads nowhere. */
async function mountProject({ path, identity }: layout.OverlayPlan['roots'][number], target: string): Promise<void> {
  const folder = openSync(path, constants.O_RDONLY | constants.O_DIRECTORY);
  const stats = fstatSync(folder);
  if (readlinkSync(`/proc/self/fd/${folder}`) !== path || layout.toIdentity(stats) !== identity)
    throw new Error('the folder was replaced as the call started');
  const tree = kernel.callOrThrow('open_tree', folder, '', AT_EMPTY_PATH | OPEN_TREE_CLONE);
  const setAttributes = (flags: number, userNamespace = 0) => {
    const attributes = Buffer.from(BigUint64Array.from([flags, 0, 0, userNamespace], BigInt).buffer);
    kernel.callOrThrow('mount_setattr', tree, '', AT_EMPTY_PATH, attributes, attributes.length);
  };
  setAttributes(MOUNT_ATTR_RDONLY);
  const { sandboxId } = plan;
  if (sandboxId !== undefined)
    await attempt("its owner cannot be mapped to the sandbox's user", async () =>
      setAttributes(MOUNT_ATTR_IDMAP, await openIdMapping(stats, sandboxId)),
    );
  mkdirSync(target);
  kernel.callOrThrow('move_mount', tree, '', AT_FDCWD, target, MOVE_MOUNT_F_EMPTY_PATH);
}

/** The options name only relative paths of our own, so no character in the project's path needs escaping. */
function mountOverlay(index: number, mask: layout.Mask): void {
  const [project, maskDir] = [`lower/project-${index}`, `lower/mask-${index}`];
  const { merged, tmpfs, upper } = layout.nameOverlayDirs(index);
  const work = `${tmpfs}/work`;
  mountTmpfs(tmpfs, `mode=0755,size=${plan.maxBytes}`);
  for (const dir of [maskDir, upper, work]) mkdirSync(dir);
  const copiesOwner = plan.sandboxId !== undefined;
  buildMask(kernel, mask, { project, dir: maskDir, copiesOwner });
  copyAttributes(project, upper, copiesOwner);
  const options = `userxattr,index=off,lowerdir=${maskDir}:${project},upperdir=${upper},workdir=${work}`;
  kernel.callOrThrow('mount', 'overlay', merged, 'overlay', MS_NOSUID_NODEV, options);
}

async function mountAll(): Promise<void> {
  process.chdir(plan.dir);
  await attempt('this system does not allow the mounts', () => mountTmpfs('lower', 'mode=0700'));
  // Without them the mount succeeds, but a folder that was deleted cannot be created again.
  await attempt('a tmpfs has no extended attributes before Linux 6.6', () =>
    kernel.callOrThrow('lsetxattr', 'lower', 'user.probe', '', 0, 0),
  );
  for (const [index, root] of plan.roots.entries()) await mountProject(root, `lower/project-${index}`);
  // The agent will need a listener. There can be only one, and WSL and LXC may have taken it.
  await attempt('a folder could not be renamed in an overlay here', () => new SyscallListener(kernel, []));
  // The host has been searching the project for files to hide meanwhile.
  const masks: layout.Mask[] = parseJson(readFileSync(0, 'utf8'));
  await attempt('the overlay could not be mounted', () => {
    for (const [index, mask] of masks.entries()) mountOverlay(index, mask);
  });
}

function exitWith(report: layout.MountReport): never {
  writeSync(1, `${JSON.stringify(report)}\n`);
  process.exit(report.refusal === undefined ? 0 : 1);
}

mountAll().then(
  () => exitWith({}),
  (error) => exitWith({ refusal: error.message }),
);
