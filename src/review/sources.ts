/** Turns a source that the user names (a path, an archive or a git URL) into the local skills to review. */
import { existsSync, statSync } from 'node:fs';
import { join, relative } from 'node:path';
import { detectArchive } from '../catalog/sources/archive.ts';
import { parseGitUrl } from '../catalog/sources/git-url.ts';
import { type FetchOptions, fetchSource } from '../catalog/sources.ts';
import { discoverSkills } from './discover.ts';
import { PLUGIN_MARKERS } from './files/plugin.ts';
import { type ReviewRequest, type ReviewResult, reviewSkill } from './review.ts';

export type SourceOptions = Omit<FetchOptions, 'parentMarkers'>;

export interface ReviewTarget {
  /** A local path, which may be temporary, or a name in the catalog. */
  path: string;
  /** Where the report says that the skill is. */
  location: string;
  /** The git commit. */
  revision?: string;
}

/** Disposing of it removes the temporary copy, if there is one. */
export interface ReviewSource extends AsyncDisposable {
  targets: ReviewTarget[];
  /** False for a folder of skills, even if it holds only one. */
  isSingleSkill: boolean;
}

export async function openSource(source: string, options: SourceOptions): Promise<ReviewSource> {
  const { ref, subfolder } = options;
  const exists = existsSync(source);
  const isCopied = exists ? detectArchive(source) && statSync(source).isFile() : parseGitUrl(source, ref);
  const needsFetch = isCopied || ref !== undefined || subfolder !== undefined;
  await using cleanup = new AsyncDisposableStack();
  const fetched = needsFetch
    ? cleanup.use(await fetchSource(source, { ...options, parentMarkers: PLUGIN_MARKERS }))
    : undefined;
  // A local source keeps the spelling that the user gave it. A URL does not, because it may hold a password.
  const location = exists || !fetched ? join(source, subfolder ?? '') : fetched.origin;
  const root = !fetched ? source : isCopied ? fetched.path : location;
  const targets = discoverSkills(root).map((path) => ({
    path,
    location: isCopied ? [location, relative(root, path)].filter(Boolean).join('/') : path,
    revision: fetched?.revision,
  }));
  const kept = cleanup.move();
  return { targets, isSingleSkill: targets[0]?.path === root, [Symbol.asyncDispose]: () => kept.disposeAsync() };
}

/** A skill that several of the sources hold is listed once. */
export async function openSources(sources: string[], options: SourceOptions): Promise<ReviewSource> {
  await using copies = new AsyncDisposableStack();
  const opened: ReviewSource[] = [];
  for (const source of sources) opened.push(copies.use(await openSource(source, options)));
  const byPath = new Map(opened.flatMap(({ targets }) => targets).map((target) => [target.path, target]));
  const isSingleSkill = opened.length === 1 && opened.every((source) => source.isSingleSkill);
  const kept = copies.move();
  return { targets: [...byPath.values()], isSingleSkill, [Symbol.asyncDispose]: () => kept.disposeAsync() };
}

/** Reviews the target, and reports it at its `location`, so that the report names no temporary folder. */
export async function reviewTarget(target: ReviewTarget, request: ReviewRequest): Promise<ReviewResult> {
  const { path, location, revision } = target;
  const result = await reviewSkill(path, request);
  if (location === path) return result;
  const { coverage } = result.review;
  const relocate = (text: string) => text.split(path).join(location);
  const gaps = coverage.gaps.map((gap) => ({ ...gap, what: relocate(gap.what), why: relocate(gap.why) }));
  const runs = coverage.runs.map((run) => (run.why ? { ...run, why: relocate(run.why) } : run));
  const review = {
    ...result.review,
    folder: location,
    ...(revision && { revision }),
    coverage: { ...coverage, gaps, runs },
  };
  return { ...result, review };
}
