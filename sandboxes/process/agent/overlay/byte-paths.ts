/** A file's name need not be UTF-8. So in this folder a path is a string with one character for each byte. */
import { type Dirent, lstatSync, readdirSync, type Stats } from 'node:fs';

export const toBytes = (path: string): Buffer => Buffer.from(path, 'latin1');
export const fromText = (text: string): string => Buffer.from(text).toString('latin1');

export const lstat = (path: string): Stats | undefined => lstatSync(toBytes(path), { throwIfNoEntry: false });
export const listNames = (dir: string): string[] => readdirSync(toBytes(dir), 'latin1');

/** For counting, where a folder that the skill has locked or just removed may be left out. */
export function listIfAllowed(dir: string): Dirent[] {
  try {
    return readdirSync(toBytes(dir), { encoding: 'latin1', withFileTypes: true });
  } catch {
    return [];
  }
}
