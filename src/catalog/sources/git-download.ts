/** Downloads one commit into a bare repository, and converts git's failures into errors with hints. */
import { readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { SandboxError } from '../../errors.ts';
import { HARD_LIMITS } from '../../hard-limits.ts';
import { formatSize } from '../../units.ts';
import { GitError, runGit } from './git-command.ts';
import type { GitRemote, RefCandidate } from './git-url.ts';
import { quote, toPrintable } from './names.ts';

const FETCH_ARGS = ['fetch', '--quiet', '--depth=1', '--no-tags', '--no-recurse-submodules'];
const SIZE_CHECK_INTERVAL_MS = 50;

const NO_REF = /couldn't find remote ref|not our ref|unadvertised object/;
const NO_REPOSITORY = /repository .*not found|not appear to be a git repo|not exported|no such repository/i;
const NO_ACCESS = /could not read (Username|Password)|Authentication failed|Permission denied|error: 40[13]/;
const TOO_LARGE = /attempting to allocate \d+ over limit/;

function repositoryTooLargeError(): SandboxError {
  const message = `The repository has more than ${formatSize(HARD_LIMITS.sourceBytes)} at this commit.`;
  return new SandboxError('INVALID_SKILL', message, "Clone it yourself, and add the skill's folder.");
}

export function toFetchError({ message: stderr }: GitError, { origin, secrets, candidates }: GitRemote): SandboxError {
  if (TOO_LARGE.test(stderr)) return repositoryTooLargeError();
  if (NO_REF.test(stderr)) {
    const message = `${origin} has no branch, tag or commit ${quote(candidates[0]?.ref ?? '')}.`;
    return new SandboxError('NOT_FOUND', message, 'List its refs with `git ls-remote`. A commit needs its full id.');
  }
  // Git servers give the same response for a private repository and for one that does not exist.
  const hint =
    'Check the URL. For a private repository, set up a credential helper or an ssh key: git is not allowed to prompt.';
  if (NO_REPOSITORY.test(stderr)) return new SandboxError('NOT_FOUND', `There is no repository at ${origin}.`, hint);
  if (NO_ACCESS.test(stderr))
    return new SandboxError('NOT_FOUND', `There is no repository at ${origin} that you may read.`, hint);

  const lines = stderr.split(/[\r\n]+/).filter((line) => line && !line.startsWith('remote:'));
  const cause = secrets
    .toSorted((a, b) => b.length - a.length)
    .reduce((text, secret) => text.replaceAll(secret, '***'), lines.slice(0, 2).join(' '));
  return new SandboxError(
    'SKILL_UNAVAILABLE',
    `${origin} cannot be fetched: ${toPrintable(cause.replaceAll('fatal: ', ''), 400).replace(/\.$/, '') || 'git failed'}.`,
    'Check that `git ls-remote` works on the URL without asking anything.',
  );
}

/** Git cannot limit the size of a download, so this polls the size of the pack while it grows. */
async function fetchRef(repository: string, url: string, ref: string, signal: AbortSignal): Promise<void> {
  const packs = join(repository, 'objects/pack');
  const sizeOf = (name: string) => statSync(join(packs, name), { throwIfNoEntry: false })?.size ?? 0;
  const sizeExceeded = new AbortController();
  const checkSize = () => {
    try {
      if (readdirSync(packs).reduce((sum, name) => sum + sizeOf(name), 0) > HARD_LIMITS.sourceBytes)
        throw repositoryTooLargeError();
    } catch (error) {
      sizeExceeded.abort(error);
    }
  };
  using _watch = setInterval(checkSize, SIZE_CHECK_INTERVAL_MS);
  await runGit(repository, [...FETCH_ARGS, '--', url, ref], { signal: AbortSignal.any([signal, sizeExceeded.signal]) });
  checkSize();
  sizeExceeded.signal.throwIfAborted();
}

/** `repository` must be an empty folder. Returns the first candidate whose ref exists, and its commit id. */
export async function downloadCommit(
  remote: GitRemote,
  repository: string,
  signal: AbortSignal,
): Promise<RefCandidate & { revision: string }> {
  await runGit(repository, ['init', '--quiet', '--bare', '--template='], { signal });
  let failure: unknown;
  for (const candidate of remote.candidates) {
    try {
      await fetchRef(repository, remote.url, candidate.ref, signal);
      const commit = await runGit(repository, ['rev-parse', '--verify', 'FETCH_HEAD^{commit}'], { signal });
      return { ...candidate, revision: commit.toString().trim() };
    } catch (error) {
      failure = error;
      if (!(error instanceof GitError && NO_REF.test(error.message))) break;
    }
  }
  throw failure;
}
