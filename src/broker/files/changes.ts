/** Finds what a call created or changed in its working directory. */
import type { BroughtIn } from './bring-in.ts';
import { isSame, type Listing } from './kept/listing.ts';
import type { Stock, StockedFile } from './stock.ts';

export interface ChangedFile extends StockedFile {
  /** What the caller brought in under the same path. A kept file is a skill's work, so it is never this. */
  original: BroughtIn | undefined;
}

export interface Changes {
  files: ChangedFile[];
  emptyFolders: string[];
  /** What the caller brought in, and is there no more. */
  removed: string[];
}

/** `kept` is what the task's earlier calls had left there. */
export function findChanges(stock: Stock, brought: BroughtIn[], kept?: Listing): Changes {
  const originals = new Map(brought.map((file) => [file.path, file]));
  const files = [...stock.files.values()].flatMap((file) => {
    const original = originals.get(file.path);
    const before = original ? { ...original, executable: (original.mode & 0o100) !== 0 } : kept?.get(file.path);
    return isSame(file, before) ? [] : [{ ...file, original }];
  });
  return {
    files,
    emptyFolders: stock.emptyFolders.filter((path) => kept?.get(path) !== 'folder'),
    removed: [...originals.keys()].filter((path) => !stock.files.has(path)),
  };
}
