/** Encodes a workspace's visible entries for the agent, with substitutes in place of the host's content. */
import { dirname, relative } from 'node:path';
import { FileError } from '../../../broker/files/errors.ts';
import type { Workspace } from '../../../broker/workspace/workspace.ts';
import { describeCause, getErrorCode, invalidInput } from '../../../errors.ts';
import { encodeEntry, encodeFile, encodeOpenFile } from '../file-frames.ts';
import { type Entry, listTopLevel, walk } from './walk.ts';

function encode(workspace: Workspace, { path, kind }: Entry): Iterable<Buffer> {
  const stats = workspace.stat(path);
  if (!stats) throw new FileError('ENOENT');
  const [mode, mtimeMs] = [stats.mode & 0o777, stats.mtimeMs];
  // The agent must be able to list the folder.
  if (kind === 'directory') return [encodeEntry({ op: 'folder', path, mode: mode | 0o500, mtimeMs })];
  if (kind === 'link') return [encodeEntry({ op: 'symlink', path, target: workspace.readLink(path), mtimeMs })];
  const header = { op: 'file', path, mode, mtimeMs } as const;
  const substitute = workspace.findSubstitute(path)?.bytes;
  if (!substitute) return encodeOpenFile(header, workspace.open(path));
  return encodeFile(header, (position, length) => substitute.subarray(position, position + length));
}

export function* encodeWorkspace(workspace: Workspace): Generator<Buffer> {
  // Below a folder that is gone, not even a name is sent: it may have been listed through a link that replaced the folder.
  const sentDirs = new Set(workspace.roots);
  for (const entry of walk(workspace, listTopLevel(workspace))) {
    if (!sentDirs.has(dirname(entry.path))) continue;
    try {
      yield* encode(workspace, entry);
      if (entry.kind === 'directory') sentDirs.add(entry.path);
    } catch (error) {
      // The user has removed or replaced the entry since it was listed.
      if (/^E(NOENT|NOTDIR|LOOP|INVAL|NXIO)$/.test(String(getErrorCode(error)))) continue;
      const name = JSON.stringify(relative(workspace.dir, entry.path));
      const message = `The workspace's file ${name} cannot be copied into the sandbox: ${describeCause(error)}.`;
      throw invalidInput(message, 'Make it readable, or list it under workspace.hide in the policy.');
    }
  }
}
