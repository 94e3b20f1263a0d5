/** The functions that read or write a whole file. */
import { concat, dataToBytes, textOrBuffer } from '../support/bytes.ts';
import { constants } from './constants.ts';
import { close, fchmod, ftruncate, onFile, open } from './descriptors.ts';
import { attempt } from './errors.ts';
import { CHUNK, type OpenFile } from './open-files.ts';
import { parseOptions } from './options.ts';
import { absolute, pathText } from './paths.ts';

/** A descriptor that the skill gave is left open. */
function withFile<Result>(file: unknown, flag: unknown, mode: unknown, use: (fd: number) => Result): Result {
  if (typeof file === 'number') return use(file);
  const fd = open(file, flag, mode);
  try {
    return use(fd);
  } finally {
    close(fd);
  }
}

function* chunksOf(file: OpenFile): Generator<Uint8Array> {
  for (let chunk = file.read(CHUNK, null); chunk.length > 0; chunk = file.read(CHUNK, null)) yield chunk;
}

export function readFile(file: unknown, options?: unknown): string | Buffer {
  const { encoding, flag } = parseOptions(options);
  const bytes = withFile(file, flag, undefined, (fd) => onFile('read', fd, (opened) => concat([...chunksOf(opened)])));
  return textOrBuffer(bytes, encoding);
}

const writer = (usualFlag: string) => (file: unknown, data: unknown, options?: unknown) => {
  const { encoding, flag, mode } = parseOptions(options);
  const bytes = dataToBytes('data', data, encoding);
  withFile(file, flag ?? usualFlag, mode, (fd) => onFile('write', fd, (opened) => opened.write(bytes, null)));
};

export const writeFile = writer('w');
export const appendFile = writer('a');

export const truncate = (path: unknown, length?: unknown): void =>
  withFile(path, 'r+', undefined, (fd) => ftruncate(fd, length));

export function copyFile(source: unknown, destination: unknown, flags = 0): void {
  const [from, to] = [pathText(source, 'src'), pathText(destination, 'dest')];
  const exclusive = flags & constants.COPYFILE_EXCL;

  function copy(input: OpenFile): void {
    // Read first, so that a folder fails before anything is created.
    const first = input.read(CHUNK, null);
    if (!exclusive && absolute(from) === absolute(to)) return;
    withFile(to, exclusive ? 'wx' : 'w', undefined, (fd) =>
      onFile('write', fd, (output) => {
        output.write(first, null);
        for (const chunk of chunksOf(input)) output.write(chunk, null);
        // A copy of one of the skill's own files is there to be changed.
        const { mode, readOnly } = input.stat();
        if (output.handle !== undefined) fchmod(fd, readOnly ? mode | 0o200 : mode);
      }),
    );
  }
  attempt(() => withFile(from, 'r', undefined, (fd) => onFile('read', fd, copy)), 'copyfile', from, to);
}
