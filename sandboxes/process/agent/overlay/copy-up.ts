/**
 * Copies a folder up: rebuilds it so that it is in the overlay's upper layer alone. The kernel refuses to rename any other
 * folder (EXDEV), unless the overlay has `redirect_dir`, which only root may turn on.
 */
import { randomUUID } from 'node:crypto';
import * as fs from 'node:fs';
import { constants } from 'node:os';
import { dirname } from 'node:path';
import { getSystemErrorName } from 'node:util';
import { listIfAllowed, listNames, lstat, toBytes } from './byte-paths.ts';

/** Returns 0 or a negated error number. */
export type Rename = (from: string, to: string) => number;

/** What an upper layer still has room for. */
export interface Room {
  blocks: number;
  blockBytes: number;
  entries: number;
}

/** Returns the limit that a copy of the folder would exceed, if any. `upperDir` is its path in the upper layer. */
export function findExceededLimit(dir: string, upperDir: string, room: Room): 'disk' | 'files' | undefined {
  let { blocks, entries } = room;
  const pending = [''];
  for (const folder of pending) {
    const alreadyUp = new Set(listIfAllowed(upperDir + folder).map(({ name }) => name));
    for (const { name } of listIfAllowed(dir + folder)) {
      const stats = lstat(`${dir}${folder}/${name}`);
      if (stats?.isDirectory()) pending.push(`${folder}/${name}`);
      if (alreadyUp.has(name)) continue;
      if (stats?.isFile()) blocks -= Math.ceil(stats.size / room.blockBytes);
      if (blocks < 0) return 'disk';
      if (--entries < 0) return 'files';
    }
  }
  return undefined;
}

function throwIfFailed(result: number): void {
  if (result < 0) throw Object.assign(new Error(getSystemErrorName(result)), { errno: result });
}

/** Moving an entry out of a folder, or a folder to another parent, takes the permission to write to that folder. `work` returns its new path. */
function whileWritable(dir: string, work: () => string): void {
  const { mode, atimeMs, mtimeMs } = fs.lstatSync(toBytes(dir));
  let path = dir;
  if ((mode & 0o700) !== 0o700) fs.chmodSync(toBytes(dir), mode | 0o700);
  try {
    path = work();
  } finally {
    fs.chmodSync(toBytes(path), mode);
    fs.utimesSync(toBytes(path), atimeMs / 1000, mtimeMs / 1000);
  }
}

/** Renaming a file copies it up. */
function moveEntry(from: string, to: string, rename: Rename): void {
  const move = () => {
    const result = rename(from, to);
    if (result === -constants.errno.EXDEV) replaceFolder(from, to, rename);
    else throwIfFailed(result);
    return to;
  };
  if (lstat(from)?.isDirectory()) whileWritable(from, move);
  else move();
}

/** Moves the entries of `from` into a new folder, which then becomes `to`. After a failure they are back in `from`. */
function replaceFolder(from: string, to: string, rename: Rename): void {
  const staging = `${dirname(to)}/.rename-${randomUUID()}`;
  fs.mkdirSync(toBytes(staging), 0o700);
  try {
    for (const name of listNames(from)) moveEntry(`${from}/${name}`, `${staging}/${name}`, rename);
    // This replaces the old folder, which is empty unless another process has just written to it.
    throwIfFailed(rename(staging, from));
  } catch (error) {
    // These entries are in the upper layer by now, so moving them needs no more space.
    for (const name of listNames(staging)) moveEntry(`${staging}/${name}`, `${from}/${name}`, rename);
    fs.rmdirSync(toBytes(staging));
    throw error;
  }
  if (to !== from) throwIfFailed(rename(from, to));
}

/** The folder keeps its path, contents, modes and times, also if this throws. */
export function copyUpFolder(dir: string, rename: Rename): void {
  whileWritable(dir, () => {
    replaceFolder(dir, dir, rename);
    return dir;
  });
}
