/** Chooses the format of a sample file by its extension. */
import { gzipSync } from 'node:zlib';
import { createDocx, createPdf, createPptx, createXlsx, createZip } from './documents.ts';
import { createJpeg, createMp3, createPng, createWav } from './media.ts';
import { TEXT_FORMATS } from './text.ts';

type Writer = (token: string) => string | Buffer;

/** Each key lists the extensions of one format. */
const BINARY_FORMATS: Record<string, Writer> = {
  pdf: createPdf,
  docx: createDocx,
  'xlsx xlsm': createXlsx,
  pptx: createPptx,
  // Image libraries and ffmpeg go by a file's content, so they accept these under a related extension.
  'png gif webp bmp tif tiff': createPng,
  'jpg jpeg': createJpeg,
  'wav m4a flac ogg': createWav,
  mp3: createMp3,
  zip: (token) => createZip(createFiles(['notes.txt', 'data.csv'], token)),
};

const WRITERS = new Map(
  Object.entries({ ...TEXT_FORMATS, ...BINARY_FORMATS }).flatMap(([extensions, write]) =>
    extensions.split(' ').map((extension): [string, Writer] => [extension, write]),
  ),
);

/** Unlike `extname`, it gives `env` for `.env`. */
export const extensionOf = (path: string): string => /\.(\w+)$/.exec(path)?.[1]?.toLowerCase() ?? '';
export const isBinaryFormat = (path: string): boolean =>
  Object.keys(BINARY_FORMATS).some((extensions) => extensions.split(' ').includes(extensionOf(path)));

/** A file of an unknown format gets plain text. */
export function createFile(path: string, token: string): Buffer {
  const write = WRITERS.get(extensionOf(path.replace(/\.gz$/, ''))) ?? (WRITERS.get('txt') as Writer);
  return path.endsWith('.gz') ? gzipSync(write(token)) : Buffer.from(write(token));
}

export const createFiles = (paths: string[], token: string): Map<string, Buffer> =>
  new Map(paths.map((path) => [path, createFile(path, token)]));
