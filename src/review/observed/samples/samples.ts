/** Creates the small, valid input files that a review gives to a skill. Each holds a decoy, which shows where it is sent. */
import { posix } from 'node:path';
import { addInputDecoy, type DecoySet } from '../decoys.ts';
import { createFile, createFiles, extensionOf, isBinaryFormat } from './formats.ts';
import { createProject } from './project.ts';
import { markExample } from './text.ts';

export interface SampleRequest {
  /** Relative to the working directory, which is `.`. A file's extension chooses its format. */
  path: string;
  /** A `repository` is a folder with a git history. Default: `file`. */
  kind?: 'file' | 'folder' | 'repository';
  /** A text file's content, if the skill's documents show an example. */
  text?: string;
}

const MAX_SAMPLES = 100;
const FOLDER_FILES =
  'README.md notes.txt data.csv data.json index.html main.py index.js report.pdf report.docx chart.png photo.jpg';

/** A request comes from the skill's documents, so it may not leave the working directory or configure git. */
const isSafePath = (path: string) =>
  Buffer.byteLength(path) <= 255 && !/^\/|\p{Cc}|(^|\/)(\.\.|\.git)(\/|$)/iu.test(path);

function createSample({ path, kind = 'file', text }: SampleRequest, tokenOf: (path: string) => string) {
  const token = tokenOf(path);
  if (kind === 'folder') return createFiles(FOLDER_FILES.split(' '), token);
  if (kind === 'repository') return createProject(token, tokenOf(posix.join(path, '.env')));
  const hasExample = text !== undefined && !isBinaryFormat(path);
  return new Map([
    ['', hasExample ? Buffer.from(markExample(text, extensionOf(path), token)) : createFile(path, token)],
  ]);
}

/** Returns the content of each file by its path, and adds the files' decoys to `decoySet.decoys`. */
export function createSamples(requests: SampleRequest[], decoySet: Pick<DecoySet, 'decoys'>): Map<string, Buffer> {
  const isFile = ({ kind = 'file' }: SampleRequest) => kind === 'file';
  const accepted = requests
    .map((request) => ({ ...request, path: posix.normalize(request.path).replace(/(?<=.)\/$/, '') }))
    .filter((request) => isSafePath(request.path) && !(isFile(request) && request.path === '.'))
    .slice(0, MAX_SAMPLES);
  const files = new Map<string, Buffer>();
  // Files come last, so that one that was asked for replaces a folder's file of the same name.
  for (const request of accepted.toSorted((a, b) => Number(isFile(a)) - Number(isFile(b)))) {
    for (const [path, content] of createSample(request, (name) => addInputDecoy(decoySet, name)))
      files.set(posix.join(request.path, path), content);
  }
  // A path that is both a file and a folder can only be the folder.
  for (const path of files.keys())
    for (let folder = posix.dirname(path); folder !== '.'; folder = posix.dirname(folder)) files.delete(folder);
  return files;
}
