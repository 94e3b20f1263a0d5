/** Saves a call's files on the host. This is the only place where a name that a skill chose becomes a host path. */
import { randomUUID } from 'node:crypto';
import { createWriteStream } from 'node:fs';
import { chmod, lstat, mkdir, realpath, rename, rm } from 'node:fs/promises';
import { basename, dirname, join, resolve } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { causeOf } from '../../errors.ts';
import type { Journal } from '../journal.ts';
import type { ChangedFile, Changes } from './changes.ts';

/** The real path of something that may not exist yet. */
export async function realPathOf(path: string): Promise<string> {
  return realpath(path).catch(async () => join(await realPathOf(dirname(path)), basename(path)));
}

/** Every unpacked Office document has this one dot-file, and no program takes orders from it. */
const OFFICE_INDEX = /(?<=^|\/)_rels\/\.rels$/;

const exists = (path: string) => lstat(path).catch(() => undefined);

/** Whether a real path is off limits. */
export type Guard = (path: string) => boolean;

/** Makes each folder by itself, so that none is reached through a link. Those in `ready` are not looked at again. */
async function makeFolder(out: string, folder: string, ready: Set<string>): Promise<void> {
  if (ready.has(folder)) return;
  if (folder === '.') await mkdir(out, { recursive: true });
  else {
    await makeFolder(out, dirname(folder), ready);
    const found = await exists(join(out, folder));
    if (!found) await mkdir(join(out, folder));
    else if (!found.isDirectory()) throw new Error('a link or a file is in its way');
  }
  ready.add(folder);
}

/** `wx` fails on anything that is there already, a link included. */
const writeNew = (file: ChangedFile, path: string, mode: number) =>
  pipeline(file.open(), createWriteStream(path, { flags: 'wx', mode }));

/** The original stays whole until its replacement is, and keeps its permissions. */
async function replace(file: ChangedFile, path: string, originalMode: number): Promise<void> {
  const draft = join(dirname(path), `.sandbox-${randomUUID()}`);
  try {
    await writeNew(file, draft, 0o600);
    await chmod(draft, file.executable ? (originalMode & 0o777) | 0o100 : originalMode & 0o666);
    await rename(draft, path);
  } finally {
    await rm(draft, { force: true });
  }
}

/** Returns whether anything was saved. */
export async function saveOut(changes: Changes, outDir: string, isGuarded: Guard, journal: Journal): Promise<boolean> {
  const out = await realPathOf(resolve(outDir));
  const ready = new Set<string>();

  const refuseUnsafe = (path: string, cameIn: boolean) => {
    if (/[\p{Cc}\p{Cf}\\]/u.test(path)) throw new Error('its name holds a control character or a backslash');
    if (!cameIn && /(^|\/)\./.test(path.replace(OFFICE_INDEX, ''))) throw new Error('it is a new dot-path');
    if (isGuarded(join(out, path))) throw new Error('it would land in a state, skills or policy path');
  };

  const saveFile = async (file: ChangedFile) => {
    const destination = join(out, file.path);
    refuseUnsafe(file.path, file.original !== undefined);
    await makeFolder(out, dirname(file.path), ready);
    const found = await exists(destination);
    if (!found) await writeNew(file, destination, file.executable ? 0o777 : 0o666);
    else if (found.isFile() && file.original?.source === destination) await replace(file, destination, found.mode);
    else throw new Error('something of that name is there already, and did not come in by --file');
  };

  let saved = false;
  for (const file of changes.files) {
    try {
      await saveFile(file);
      saved = true;
    } catch (error) {
      journal.warn(`${JSON.stringify(file.path)} was withheld: ${causeOf(error)}.`);
    }
  }
  for (const folder of saved ? changes.emptyFolders : []) {
    try {
      refuseUnsafe(folder, false);
      await makeFolder(out, folder, ready);
    } catch (error) {
      journal.warn(`The empty folder ${JSON.stringify(folder)} was withheld: ${causeOf(error)}.`);
    }
  }
  return saved;
}
