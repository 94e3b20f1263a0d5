/** Defines a change set: all that one call created, modified or deleted in its output folder. It is stored as JSON. */
import type { ChangedFile, ChangeSetState } from '../broker/envelope.ts';
import { describeLink, type FsEntry, isSameEntry } from '../broker/files/fs-entry.ts';
import type { CredentialFormat } from '../broker/workspace/git/credentials.ts';
import { formatPathList } from '../paths.ts';
import { DAY, formatSize, GB } from '../units.ts';
import type { Roots } from './roots.ts';

/** How long sets are stored. `bytes` applies to each caller, so that none can evict another's sets. */
export const RETENTION = { ms: 7 * DAY, bytes: GB };

export type Owner = [uid: number, gid: number];

export interface Change {
  /** Relative to the output folder, with forward slashes. See `Roots`. */
  path: string;
  /** What must be at the path on the host for the change to apply. If absent, the path must not exist. */
  before?: FsEntry;
  /** Absent for a deletion. */
  after?: FsEntry;
  /** The owner of `before` when the change was applied, which an undo restores. */
  owner?: Owner;
  /** Whether the change is currently applied. */
  saved: boolean;
  /** Why the call could not write this path: `protected` needs permission, and `reserved` is never writable. */
  restriction?: 'protected' | 'reserved';
  /** Set for a file of git's whose credentials were hidden from the skill. A diff masks them. */
  credentials?: CredentialFormat;
}

/** Why a change set is held, or was discarded. */
export type HoldReason =
  | { kind: 'failed' | 'stopped' | 'interrupted' | 'no-folder' | 'dry-run' | 'read-only' | 'too-large' }
  | {
      kind: 'conflict' | 'overwrite' | 'hidden' | 'hidden-in-git' | 'protected' | 'reserved' | 'link-outside';
      paths: string[];
    }
  | { kind: 'write-failed'; cause: string };

/** Identifies who wrote a file. It has no version, so a new version of a skill may replace an older one's output. */
export type Author = [origin: string, skill: string, caller: string];

export interface ChangeSet extends Roots {
  /** The id of the execution that made it. */
  id: string;
  state: ChangeSetState;
  /** The folder did not exist before the call. */
  isNewFolder: boolean;
  /** The folder was new or empty. Files that are saved there are not also copied to the state folder. */
  isFresh: boolean;
  /** The folder was the call's workspace. */
  isWorkspace?: boolean;
  skill: string;
  digest: string;
  caller: string;
  /** Set if the caller named the folder. The skill may then replace these files in a later call. */
  author?: Author;
  reasons: HoldReason[];
  /** Sorted by path. */
  changes: Change[];
  /** Milliseconds since 1970. */
  createdAt: number;
  /** When its state last changed. */
  updatedAt: number;
  expiresAt: number;
}

export type NewChangeSet = Omit<ChangeSet, 'state' | 'updatedAt' | 'expiresAt'>;

export const isGitData = ({ path }: { path: string }): boolean => /^\.\.\/|(^|\/)\.git\//.test(path);

/** Sorts git's data last: a commit changes many files in `.git`, and a person wants to see the others first. */
export const compareGitDataLast = (a: { path: string }, b: { path: string }): number =>
  Number(isGitData(a)) - Number(isGitData(b));

export const sizeOf = (entry: FsEntry | undefined): number => (entry?.kind === 'file' ? entry.bytes : 0);

export const hasEffect = ({ before, after }: Change): boolean => !isSameEntry(before, after);

/** Whether the change replaces or deletes something on the host. */
export const isDestructive = (change: Change): boolean => change.before !== undefined && hasEffect(change);

const REASON_TEXTS = {
  failed: 'the call failed',
  stopped: 'the run was cut short, so its files may be incomplete',
  interrupted: 'the call was canceled or timed out while its files were being saved',
  'no-folder': 'the call has no output folder',
  'dry-run': 'the call is a dry run',
  'read-only': 'the policy lets the skill only read the workspace',
  'too-large': `it replaces or deletes more than ${formatSize(RETENTION.bytes)}, which cannot be kept for an undo`,
  hidden: 'it would replace files that were hidden from the skill',
  'hidden-in-git': 'it would change what git tracks of files that were hidden from the skill',
  conflict: 'files changed on the host during the call',
  overwrite: 'it would replace files that were not passed to the call',
  protected: 'it touches protected paths, which programs on the host run or obey',
  reserved: "it touches the sandbox's state, a policy, a secret or a skill, which no call may write",
  'link-outside': 'links that lead out of the folder are left out',
  'write-failed': 'the files could not be written',
} satisfies Record<HoldReason['kind'], string>;

export function describeReason(reason: HoldReason): string {
  const detail = 'paths' in reason ? formatPathList(reason.paths) : 'cause' in reason && reason.cause;
  return REASON_TEXTS[reason.kind] + (detail ? `: ${detail}` : '');
}

/** Converts a change for `meta.files`. Directories are not listed, and a deletion describes what was deleted. */
export function toChangedFiles({ path, before, after, saved }: Change): ChangedFile[] {
  const [old, now] = [before, after].map((entry) => (entry?.kind === 'directory' ? undefined : entry));
  const [entry, change] = [now ?? old, now && old ? 'modified' : now ? 'created' : 'deleted'] as const;
  if (!entry) return [];
  if (entry.kind === 'file') return [{ path, bytes: entry.bytes, sha256: entry.sha256, change, saved }];
  return [{ path, ...describeLink(entry.target), change, saved }];
}
