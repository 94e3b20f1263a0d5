/** Formats changes as a unified diff. The text is untrusted, so whoever prints it must escape control characters. */
import { isUtf8 } from 'node:buffer';
import { hash } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { formatPatch, OMIT_HEADERS, structuredPatch } from 'diff';
import { type FsEntry, hasSameContent } from '../broker/files/fs-entry.ts';
import { maskCredentials } from '../broker/workspace/git/credentials.ts';
import type { Workspace } from '../broker/workspace/workspace.ts';
import { timeSliced } from '../concurrency.ts';
import { formatSize, MB } from '../units.ts';
import { type Change, compareGitDataLast, hasEffect } from './change-set.ts';
import { isPlainGitData } from './git-data.ts';
import type { HostDir } from './host-dir.ts';
import type { ContentSource } from './staging.ts';

const MAX_FILE_BYTES = MB;
const MAX_DIFF_LENGTH = 16 * MB;
/** The cost of a diff is quadratic in this. A file with more edits is shown as replaced in full. */
const MAX_EDITED_LINES = 1000;

type DiffText = { text: string } | { reason: string };
const UNAVAILABLE = { reason: 'that version is no longer available' };
const CREDENTIALS_NOTE =
  'The file holds credentials, shown as [hidden]. A new URL, proxy, helper or include could send them to another host.\n';

interface Contents {
  host: HostDir;
  stored: ContentSource;
  workspace: Workspace | undefined;
  showsOld: (change: Change) => boolean;
}

function describeEntry(entry: FsEntry): string {
  if (entry.kind === 'directory') return 'folder';
  if (entry.kind === 'link') return `link to ${JSON.stringify(entry.target)}`;
  return `file, ${entry.bytes} bytes, mode ${entry.mode.toString(8)}`;
}

/** Reads one version of a file from the set's stored contents, or else from the output folder. */
async function readText(
  entry: FsEntry | undefined,
  { path, restriction, credentials }: Change,
  host: HostDir,
  stored: ContentSource,
): Promise<DiffText> {
  if (entry?.kind !== 'file' || entry.bytes === 0) return { text: '' };
  if (entry.bytes > MAX_FILE_BYTES) return { reason: `it is larger than ${formatSize(MAX_FILE_BYTES)}` };
  const bytes = await Promise.try(stored, entry)
    .then((content) => (typeof content === 'string' ? readFile(content) : content))
    .catch(async () =>
      hasSameContent((await host.read(path))?.entry, entry) ? readFile(join(host.root, path)) : undefined,
    );
  if (!bytes) return UNAVAILABLE;
  // A stray byte must not hide a protected file from whoever approves it. Credentials can be masked only in valid text.
  const isShown = restriction ? !credentials || isUtf8(bytes) : isUtf8(bytes) && !bytes.includes(0);
  if (!isShown) return { reason: 'it is not text' };
  // The file may have changed between its check and this read.
  return hash('sha256', bytes) === entry.sha256 ? { text: bytes.toString() } : UNAVAILABLE;
}

function formatHunks(before: string, after: string): string {
  const patch = structuredPatch('', '', before, after, '', '', { context: 3, maxEditLength: MAX_EDITED_LINES });
  if (patch) return patch.hunks.length > 0 ? formatPatch(patch, OMIT_HEADERS) : '';
  const [removed = [], added = []] = [before, after].map((text) => (text ? text.replace(/\n$/, '').split('\n') : []));
  const range = ({ length }: string[]) => `${Math.min(length, 1)},${length}`;
  const lines = [...removed.map((line) => `-${line}`), ...added.map((line) => `+${line}`)];
  return `@@ -${range(removed)} +${range(added)} @@\n${lines.join('\n')}\n`;
}

/** Masks git's credentials in both versions. `isOriginal` says that `old` is the version that the skill was given. */
function maskVersions({ credentials }: Change, old: string, now: string, isOriginal: boolean) {
  if (!credentials) return { old, now, note: '' };
  const toBytes = (text: string) => Buffer.from(text).toString('latin1');
  const mask = (text: string) =>
    Buffer.from(maskCredentials(credentials, toBytes(text), toBytes(isOriginal ? old : text)), 'latin1').toString();
  const masked = { old: mask(old), now: mask(now) };
  return { ...masked, note: masked.now === now ? '' : CREDENTIALS_NOTE };
}

/** Returns the text to compare with, and a note if that is not the version that the change replaces. */
async function readOldText(change: Change, { host, stored, workspace, showsOld }: Contents) {
  const { path, before, saved } = change;
  const omit = (reason: string) => ({ text: '', note: `The old content is not shown: ${reason}.\n` });
  const absolute = join(host.root, path);
  // The user may have created a secret during the call, after its folder was listed.
  const isHidden =
    workspace?.isHidden(absolute) || (!workspace?.kindOf(absolute) && workspace?.isHiddenByName(absolute));
  if (before && isHidden) return omit('it is hidden from the skill');
  if (before && !showsOld(change)) return omit('only `sandbox changes show` prints it');
  const old = await readText(before, change, host, stored);
  if ('text' in old) return { text: old.text, note: '' };
  // After a conflict, the user has to merge the call's version with the present one.
  const present = old === UNAVAILABLE && !saved ? (await host.read(path))?.entry : undefined;
  const current = present?.kind === 'file' && (await readText(present, change, host, stored));
  if (!current || 'reason' in current) return omit(old.reason);
  return {
    text: current.text,
    note: 'The file has changed since the call began. This compares with its present content.\n',
  };
}

async function formatChange(change: Change, contents: Contents): Promise<string> {
  const { path, before, after } = change;
  const quote = (name: string) => (/^[\p{L}\p{N}_./@+-]+$/u.test(name) ? name : JSON.stringify(name));
  const verb = before && after ? 'modified' : after ? 'created' : 'deleted';
  const header = `${verb} ${quote(path)} (${[before, after].flatMap((entry) => (entry ? describeEntry(entry) : [])).join(' -> ')})\n`;
  if (before?.kind !== 'file' && after?.kind !== 'file') return header;
  const now = await readText(after, change, contents.host, contents.stored);
  if ('reason' in now) return `${header}The content is not shown: ${now.reason}.\n`;
  // The new content is shown even without the old, because it is what a person most needs to see.
  const old = await readOldText(change, contents);
  const [from, to] = [before ? quote(`a/${path}`) : '/dev/null', after ? quote(`b/${path}`) : '/dev/null'];
  const masked = maskVersions(change, old.text, now.text, before !== undefined && old.note === '');
  const body = formatHunks(masked.old, masked.now);
  return header + old.note + masked.note + (body && `--- ${from}\n+++ ${to}\n${body}`);
}

/** One commit writes many objects, which nobody can read. Its refs and its message are still shown. */
const isGitBookkeeping = ({ path, after, restriction }: Change) =>
  !restriction && after?.kind !== 'link' && isPlainGitData({ path }) && /\/(objects\/|logs\/|index$)/.test(path);

/**
 * Protected paths come first, so that no amount of other changes can push them out of sight. With `workspace`, the diff
 * quotes nothing that was hidden from the skill.
 */
export async function formatDiff(
  changes: Change[],
  host: HostDir,
  stored: ContentSource,
  workspace?: Workspace,
  showsOld: Contents['showsOld'] = () => true,
): Promise<string> {
  const { shown = [], counted = [] } = Object.groupBy(changes.filter(hasEffect), (change) =>
    isGitBookkeeping(change) ? 'counted' : 'shown',
  );
  shown.sort((a, b) => Number(!a.restriction) - Number(!b.restriction) || compareGitDataLast(a, b));
  let diff = '';
  for await (const [index, change] of timeSliced(shown.entries())) {
    if (diff.length > MAX_DIFF_LENGTH) return `${diff}${shown.length - index} more changes are not shown.\n`;
    diff += await formatChange(change, { host, stored, workspace, showsOld });
  }
  return counted.length > 0 ? `${diff}Changes to git's objects, logs and index are not shown.\n` : diff;
}
