/** Formats changes as a unified diff. The text is untrusted, so whoever prints it must escape control characters. */
import { isUtf8 } from 'node:buffer';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { formatPatch, OMIT_HEADERS, structuredPatch } from 'diff';
import { type FsEntry, hasSameContent } from '../broker/files/fs-entry.ts';
import { formatSize, MB } from '../units.ts';
import { type Change, compareGitDataLast, hasEffect } from './change-set.ts';
import type { HostDir } from './host-dir.ts';
import type { ContentSource } from './staging.ts';

const MAX_FILE_BYTES = MB;
const MAX_DIFF_LENGTH = 16 * MB;
/** The cost of a diff is quadratic in this. A file with more edits is shown as replaced in full. */
const MAX_EDITED_LINES = 1000;

type DiffText = { text: string } | { reason: string };

function describeEntry(entry: FsEntry): string {
  if (entry.kind === 'directory') return 'folder';
  if (entry.kind === 'link') return `link to ${JSON.stringify(entry.target)}`;
  return `file, ${entry.bytes} bytes, mode ${entry.mode.toString(8)}`;
}

/** Reads one version of a file from the set's stored contents, or else from the output folder. */
async function readText(
  entry: FsEntry | undefined,
  path: string,
  host: HostDir,
  stored: ContentSource,
): Promise<DiffText> {
  if (entry?.kind !== 'file' || entry.bytes === 0) return { text: '' };
  if (entry.bytes > MAX_FILE_BYTES) return { reason: `it is larger than ${formatSize(MAX_FILE_BYTES)}` };
  const bytes = await Promise.try(stored, entry)
    .then((source) => readFile(source))
    .catch(async () =>
      hasSameContent((await host.read(path))?.entry, entry) ? readFile(join(host.root, path)) : undefined,
    );
  if (!bytes) return { reason: 'that version is no longer available' };
  return isUtf8(bytes) && !bytes.includes(0) ? { text: bytes.toString() } : { reason: 'it is not text' };
}

function formatHunks(before: string, after: string): string {
  const patch = structuredPatch('', '', before, after, '', '', { context: 3, maxEditLength: MAX_EDITED_LINES });
  if (patch) return patch.hunks.length > 0 ? formatPatch(patch, OMIT_HEADERS) : '';
  const [removed = [], added = []] = [before, after].map((text) => (text ? text.replace(/\n$/, '').split('\n') : []));
  const range = ({ length }: string[]) => `${Math.min(length, 1)},${length}`;
  const lines = [...removed.map((line) => `-${line}`), ...added.map((line) => `+${line}`)];
  return `@@ -${range(removed)} +${range(added)} @@\n${lines.join('\n')}\n`;
}

async function formatChange({ path, before, after }: Change, host: HostDir, stored: ContentSource): Promise<string> {
  const quote = (name: string) => (/^[\p{L}\p{N}_./@+-]+$/u.test(name) ? name : JSON.stringify(name));
  const verb = before && after ? 'modified' : after ? 'created' : 'deleted';
  const header = `${verb} ${quote(path)} (${[before, after].flatMap((entry) => (entry ? describeEntry(entry) : [])).join(' -> ')})\n`;
  if (before?.kind !== 'file' && after?.kind !== 'file') return header;
  const [old, now] = [await readText(before, path, host, stored), await readText(after, path, host, stored)];
  if ('reason' in now) return `${header}The content is not shown: ${now.reason}.\n`;
  // The new content is shown even without the old, because it is what a person most needs to see.
  const note = 'reason' in old ? `The old content is not shown: ${old.reason}.\n` : '';
  const [from, to] = [before ? quote(`a/${path}`) : '/dev/null', after ? quote(`b/${path}`) : '/dev/null'];
  const body = formatHunks('text' in old ? old.text : '', now.text);
  return header + note + (body && `--- ${from}\n+++ ${to}\n${body}`);
}

/** Protected paths come first, so that no amount of other changes can push them out of sight. */
export async function formatDiff(changes: Change[], host: HostDir, stored: ContentSource): Promise<string> {
  const sorted = changes
    .filter(hasEffect)
    .sort((a, b) => Number(!a.restriction) - Number(!b.restriction) || compareGitDataLast(a, b));
  let diff = '';
  for (const [index, change] of sorted.entries()) {
    if (diff.length > MAX_DIFF_LENGTH) return `${diff}${sorted.length - index} more changes are not shown.\n`;
    diff += await formatChange(change, host, stored);
  }
  return diff;
}
