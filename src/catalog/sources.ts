/** Fetches a skill from a path, an archive or a git URL into a local folder, without running any of its code. */
import { rmSync } from 'node:fs';
import { mkdtemp, realpath, rm, stat } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { describeCause, invalidInput, SandboxError } from '../errors.ts';
import { HARD_LIMITS } from '../hard-limits.ts';
import { skillNotFoundError } from '../skill/loader.ts';
import { formatDuration } from '../units.ts';
import { detectArchive, unpackArchive } from './sources/archive.ts';
import { copyFromGit } from './sources/git.ts';
import { parseGitUrl } from './sources/git-url.ts';
import { parseSubfolder, resolveSubfolder } from './sources/subfolder.ts';

/** Disposing of it removes the temporary copy, if there is one. */
export interface FetchedSource extends AsyncDisposable {
  /** The local folder or script. */
  path: string;
  /** The real path or normalized git URL of the source, followed by the subfolder if one was named. */
  origin: string;
  /** The git commit. */
  revision?: string;
}

export interface FetchOptions {
  ref?: string;
  subfolder?: string;
  /** Of a repository, only the subfolder is copied, unless a folder above it has one of these paths. */
  parentMarkers?: string[];
  /** If this is aborted, the fetch throws its reason. */
  signal: AbortSignal;
}

type SourceCopy = Omit<FetchedSource, typeof Symbol.asyncDispose>;

const tempDirs = new Set<string>();

/** A second Ctrl-C exits at once, and disposes of nothing. */
function removeTempDirs(): void {
  for (const dir of tempDirs) rmSync(dir, { recursive: true, force: true, maxRetries: 3 });
}

async function removeTempDir(dir: string): Promise<void> {
  // Retry, because a child process of a killed git may still be writing.
  await rm(dir, { recursive: true, force: true, maxRetries: 3 });
  tempDirs.delete(dir);
  if (tempDirs.size === 0) process.off('exit', removeTempDirs);
}

async function createTempDir(): Promise<string> {
  try {
    const dir = await mkdtemp(join(await realpath(tmpdir()), 'sandbox-source-'));
    if (tempDirs.size === 0) process.on('exit', removeTempDirs);
    tempDirs.add(dir);
    return dir;
  } catch (error) {
    const message = `The host's temp folder cannot be used: ${describeCause(error)}.`;
    throw new SandboxError('BACKEND_UNAVAILABLE', message, 'Set TMPDIR to a folder that the sandbox can write to.');
  }
}

function fetchTimeoutError(): SandboxError {
  const message = `Fetching the skill took more than ${formatDuration(HARD_LIMITS.sourceMs)}.`;
  return new SandboxError('TIMEOUT', message, 'Try again, or make a local copy and name its folder.');
}

async function fetchIntoTempDir(
  cancel: AbortSignal,
  fill: (tempDir: string, signal: AbortSignal) => Promise<SourceCopy>,
): Promise<FetchedSource> {
  const tempDir = await createTempDir();
  const remove = () => removeTempDir(tempDir);
  const deadline = new AbortController();
  using _timer = setTimeout(() => deadline.abort(fetchTimeoutError()), HARD_LIMITS.sourceMs);
  const signal = AbortSignal.any([cancel, deadline.signal]);
  try {
    const copy = await fill(tempDir, signal);
    signal.throwIfAborted();
    return { ...copy, [Symbol.asyncDispose]: remove };
  } catch (error) {
    await remove();
    throw signal.aborted ? signal.reason : error;
  }
}

export async function fetchSource(source: string, options: FetchOptions): Promise<FetchedSource> {
  const { ref, subfolder = '', parentMarkers, signal } = options;
  signal.throwIfAborted();
  const subfolderParts = parseSubfolder(subfolder);
  const remote = parseGitUrl(source, ref);
  if (remote)
    return fetchIntoTempDir(signal, (tempDir, signal) =>
      copyFromGit(remote, subfolderParts, tempDir, signal, parentMarkers),
    );

  const realPath = await realpath(source).catch((error) => {
    throw skillNotFoundError(source, describeCause(error));
  });
  if (ref !== undefined) {
    const hint = 'Leave the ref out, or name a local repository by a file:// URL.';
    throw invalidInput('Only a git URL has refs.', hint);
  }
  const stats = await stat(realPath);
  if (!stats.isFile() && !stats.isDirectory()) throw skillNotFoundError(source, 'it is neither a file nor a folder');
  const origin = join(realPath, ...subfolderParts);
  const archive = stats.isFile() && detectArchive(source);
  if (!archive)
    return { path: await resolveSubfolder(realPath, subfolderParts), origin, [Symbol.asyncDispose]: async () => {} };
  return fetchIntoTempDir(signal, async (tempDir, signal) => ({
    path: await unpackArchive(realPath, archive, subfolderParts, tempDir, signal),
    origin,
  }));
}
