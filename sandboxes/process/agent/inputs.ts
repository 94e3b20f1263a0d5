/** Creates the files that a run starts with, and remembers each, so that its change can be noticed afterwards. */
import * as fs from 'node:fs';
import { dirname } from 'node:path';
import { crc32 } from 'node:zlib';
import { createFileFrameReader } from '../../../src/backends/process/file-frames.ts';
import type { AgentJob, InputFrame } from '../../../src/backends/process/protocol.ts';
import { HOME_DIR, SKILL_DIR } from '../../../src/sandbox-paths.ts';
import { openRequest } from './host.ts';

export type Original =
  | { op: 'folder' }
  | { op: 'symlink'; target: string }
  | { op: 'file'; stamp: string; atimeMs: number; checksum: number };

/** Every input by its path, parents first. */
export const originals = new Map<string, Original>();
/** The stamps of the skill's files and the decoys that were copied into `HOME`. One that stays unchanged is not kept there. */
export const copies = new Map<string, string>();
export const toStamp = ({ ino, size, mode, mtimeMs, ctimeMs }: fs.Stats) =>
  [ino, size, mode, mtimeMs, ctimeMs].join(' ');

const OWNER_WRITE = 0o200;

interface OpenFile {
  path: string;
  descriptor: number;
  mtimeMs: number | undefined;
  checksum: number;
}

/** The access time is set to the same value, so that the kernel updates it at the first access. */
function toTimes(mtimeMs = Date.now()): [number, number] {
  // Node takes a negative time to mean now. It also rounds down to microseconds, after an inexact division.
  const seconds = (Math.max(mtimeMs, 0) + 0.0005) / 1000;
  return [seconds, seconds];
}

function closeFile({ path, descriptor, mtimeMs, checksum }: OpenFile): void {
  fs.futimesSync(descriptor, ...toTimes(mtimeMs));
  const stats = fs.fstatSync(descriptor);
  fs.closeSync(descriptor);
  originals.set(path, { op: 'file', stamp: toStamp(stats), atimeMs: stats.atimeMs, checksum });
}

async function unpackInputs(): Promise<void> {
  const reader = createFileFrameReader();
  /** A folder's time is set last, because each new entry changes it. So is the mode of a read-only one. */
  const dated: Extract<InputFrame, { op: 'folder' | 'symlink' }>[] = [];
  let file: OpenFile | undefined;
  const createEntry = (frame: Exclude<InputFrame, { op: 'bytes' }>) => {
    if (file) closeFile(file);
    const { path, mtimeMs } = frame;
    file =
      frame.op === 'file' ? { path, descriptor: fs.openSync(path, 'wx', frame.mode), mtimeMs, checksum: 0 } : undefined;
    if (frame.op === 'file') return;
    if (frame.op === 'folder') fs.mkdirSync(path, frame.mode | OWNER_WRITE);
    else fs.symlinkSync(frame.target, path);
    originals.set(path, frame);
    dated.push(frame);
  };
  for await (const chunk of openRequest({ op: 'inputs' }).end().iterator({ destroyOnReturn: false })) {
    for (const { header, body } of reader.push(chunk)) {
      const frame = header as InputFrame;
      if (frame.op !== 'bytes') createEntry(frame);
      if (!file || body.length === 0) continue;
      fs.writeFileSync(file.descriptor, body);
      file.checksum = crc32(body, file.checksum);
    }
  }
  if (file) closeFile(file);
  for (const frame of dated) {
    if (frame.op === 'folder' && !(frame.mode & OWNER_WRITE)) fs.chmodSync(frame.path, frame.mode);
    fs.lutimesSync(frame.path, ...toTimes(frame.mtimeMs));
  }
}

export async function receiveInputs({ hasInputs, homeFiles }: AgentJob): Promise<void> {
  // The umask must not change a mode, or the host would see that as a change by the skill.
  const umask = process.umask(0);
  if (hasInputs) await unpackInputs();
  process.umask(umask);
  for (const [name, text] of Object.entries(homeFiles)) {
    const path = `${HOME_DIR}/${name}`;
    fs.mkdirSync(dirname(path), { recursive: true });
    fs.writeFileSync(path, text, { mode: 0o600 });
    copies.set(path, toStamp(fs.lstatSync(path)));
  }
}

/** Copies the skill to `dir`, apart from the files that an earlier call has left there. */
export function copySkill(dir: string): void {
  const copyDir = (from: string, to: string) => {
    fs.mkdirSync(to, { recursive: true });
    for (const entry of fs.readdirSync(from, { withFileTypes: true })) {
      const [source, path] = [`${from}/${entry.name}`, `${to}/${entry.name}`];
      if (entry.isDirectory()) copyDir(source, path);
      else if (entry.isFile() && !originals.has(path)) {
        fs.copyFileSync(source, path);
        copies.set(path, toStamp(fs.lstatSync(path)));
      }
    }
  };
  copyDir(SKILL_DIR, dir);
}
