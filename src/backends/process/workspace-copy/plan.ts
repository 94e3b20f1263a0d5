/** Decides what a copy of a workspace holds and how much space it needs, and refuses a project that is too large. */
import { closeSync } from 'node:fs';
import { relative } from 'node:path';
import type { Workspace } from '../../../broker/workspace/workspace.ts';
import { timeSliced } from '../../../concurrency.ts';
import { getErrorCode, invalidInput } from '../../../errors.ts';
import { formatPathList } from '../../../paths.ts';
import { formatSize, GB, MB } from '../../../units.ts';
import type { WritableMount } from '../layout.ts';
import { LARGE, Skipper } from './skip.ts';
import { type Entry, listChildren, listTopLevel, measureEntry, roundToPages, walk } from './walk.ts';

/** A copy is held in memory, and is made again for each call. */
const MAX_COPY = { bytes: 2 * GB, entries: 200_000 };
const HOW_TO_INCLUDE =
  'To include a path, name it with --file (library: `files`), or list it under workspace.show in the policy.';
const HOW_TO_SHRINK =
  'Give a smaller folder as the workspace, or list what the skill does not need in .gitignore, or under workspace.hide in the policy.';

export interface WorkspaceCopy {
  /** It no longer lists what the copy skips. */
  workspace: Workspace;
  /** One for each root. */
  mounts: WritableMount[];
  warnings: string[];
}

interface CopyOptions {
  /** Paths that the sandbox needs, such as an interpreter that is installed in the project. */
  needed?: string[];
  /** Why the backend could not use an overlay, if it has them. It completes "There was no overlay, because". */
  overlayRefusal?: string;
  max?: typeof MAX_COPY;
}

const sum = (amounts: Iterable<number>) => Iterator.from(amounts).reduce((total, amount) => total + amount, 0);

/** Returns the total for each top-level entry. It stops at an entry that exceeds `max` by itself. */
async function measureTopLevel(
  workspace: Workspace,
  measure: (entry: Entry) => number,
  max: number,
  signal: AbortSignal,
) {
  const totals = new Map<string, number>();
  for await (const top of timeSliced(listTopLevel(workspace))) {
    let total = 0;
    for await (const entry of timeSliced(walk(workspace, [top]))) {
      signal.throwIfAborted();
      total += measure(entry);
      if (total > max) break;
    }
    totals.set(top.path, total);
  }
  return totals;
}

function describeExcess(
  { dir }: Workspace,
  totals: Map<string, number>,
  max: number,
  format: (amount: number) => string,
): string {
  const largest = [...totals].sort(([, a], [, b]) => b - a).slice(0, 3);
  const named = largest.map(([path, total]) => `${JSON.stringify(relative(dir, path))} (${format(total)})`);
  return `The workspace is too large to copy into this sandbox: a copy can have at most ${format(max)}. Its largest parts are ${named.join(', ')}.`;
}

/** Returns the problem, if there are too many entries. */
async function checkCount(workspace: Workspace, max: number, signal: AbortSignal): Promise<string | undefined> {
  const counts = await measureTopLevel(workspace, () => 1, max, signal);
  const format = (count: number) => (count > max ? `over ${max} files` : `${count} ${count === 1 ? 'file' : 'files'}`);
  return sum(counts.values()) > max ? describeExcess(workspace, counts, max, format) : undefined;
}

/** If the copy would be too large, skips large untracked files, the largest first. Returns the problem if that is not enough. */
async function shrinkToFit(
  workspace: Workspace,
  skipper: Skipper,
  max: number,
  signal: AbortSignal,
): Promise<string | undefined> {
  const largeFiles = new Map<string, number>();
  const measure = (entry: Entry) => {
    const bytes = measureEntry(workspace, entry);
    if (bytes > LARGE.bytes) largeFiles.set(entry.path, bytes);
    return bytes;
  };
  const measureAll = () => measureTopLevel(workspace, measure, Number.POSITIVE_INFINITY, signal);
  let total = sum((await measureAll()).values());
  for (const [path, bytes] of [...largeFiles].sort(([, a], [, b]) => b - a))
    if (total > max && skipper.skipUntracked(path)) total -= bytes;
  if (total <= max) return undefined;
  return describeExcess(workspace, await measureAll(), max, (bytes) => formatSize(Math.ceil(bytes / MB) * MB));
}

/** Such as a file that one of the user's own containers wrote as root. */
function isUnreadable(workspace: Workspace, { path, kind }: Entry): boolean {
  const stats = kind === 'file' ? workspace.stat(path) : undefined;
  if (!stats || (stats.uid === process.getuid?.() && stats.mode & 0o400)) return false;
  try {
    closeSync(workspace.open(path));
    return false;
  } catch (error) {
    return getErrorCode(error) === 'EACCES';
  }
}

/** Call this last, because the substitute of a git index depends on what was skipped. */
async function measureRoot(workspace: Workspace, root: string, signal: AbortSignal): Promise<WritableMount> {
  const mount = { path: root, bytes: 0, entries: 0 };
  for await (const entry of timeSliced(walk(workspace, listChildren(workspace, root)))) {
    signal.throwIfAborted();
    const substitute = entry.kind === 'file' && workspace.stat(entry.path) && workspace.findSubstitute(entry.path);
    mount.bytes += substitute ? roundToPages(substitute.bytes.length) : measureEntry(workspace, entry);
    mount.entries++;
  }
  return mount;
}

export async function planCopy(
  workspace: Workspace,
  signal: AbortSignal,
  { needed = [], overlayRefusal, max = MAX_COPY }: CopyOptions = {},
): Promise<WorkspaceCopy> {
  const skipper = new Skipper(
    workspace,
    needed.filter((path) => workspace.contains(path)),
    signal,
  );
  await skipper.skipIgnored(workspace.dir);
  const aboutOverlay = overlayRefusal
    ? `There was no overlay, because ${overlayRefusal}.`
    : 'The native backend needs no copy where it can use an overlay.';
  const excess =
    (await checkCount(workspace, max.entries, signal)) ?? (await shrinkToFit(workspace, skipper, max.bytes, signal));
  if (excess) throw invalidInput(excess, `${HOW_TO_SHRINK} ${aboutOverlay}`);
  const unreadable: string[] = [];
  for await (const entry of timeSliced(walk(workspace, listTopLevel(workspace))))
    if (isUnreadable(workspace, entry)) unreadable.push(entry.path);
  for (const path of unreadable) workspace.omit(path);
  const mounts: WritableMount[] = [];
  for (const root of workspace.roots) mounts.push(await measureRoot(workspace, root, signal));

  const skipped: [string[], string][] = [
    [skipper.ignored, `what is large and ignored by git: %. ${HOW_TO_INCLUDE} ${aboutOverlay}`],
    [
      skipper.untracked,
      `large untracked files, to stay within ${formatSize(max.bytes)}: %. ${HOW_TO_INCLUDE} ${aboutOverlay}`,
    ],
    [unreadable, 'the files that you may not read: %.'],
  ];
  const list = (paths: string[]) => formatPathList(paths.map((path) => relative(workspace.dir, path)));
  const warnings = skipped
    .filter(([paths]) => paths.length > 0)
    .map(([paths, text]) => `The skill got a copy of the workspace, without ${text.replace('%', () => list(paths))}`);
  return { workspace, mounts, warnings };
}
