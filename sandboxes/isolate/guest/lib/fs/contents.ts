/** The `fs` functions that read, write or copy a whole file. */
import { request } from '../../core/api.ts';
import { concat, dataToBytes, toStringOrBuffer } from '../support/bytes.ts';
import { constants } from './constants.ts';
import { close, fchmod, ftruncate, open, withOpenFile } from './descriptors.ts';
import { systemError, withSystemErrors } from './errors.ts';
import { applyUmask } from './modes.ts';
import { DEVICES, MAX_CHUNK_BYTES, type OpenFile } from './open-files.ts';
import { parseFlags, parseOptions } from './options.ts';
import { toAbsolute, toPathString, withPath } from './paths.ts';

/** Opens and closes a path around `use`. If `file` is already a descriptor, it is left open. */
function withFile<Result>(file: unknown, flag: unknown, mode: unknown, use: (fd: number) => Result): Result {
  if (typeof file === 'number') return use(file);
  const fd = open(file, flag, mode);
  try {
    return use(fd);
  } finally {
    close(fd);
  }
}

function* readChunks(file: OpenFile): Generator<Uint8Array> {
  for (let chunk = file.read(MAX_CHUNK_BYTES, null); chunk.length > 0; chunk = file.read(MAX_CHUNK_BYTES, null))
    yield chunk;
}

export function readFile(file: unknown, options?: unknown): string | Buffer {
  const { encoding, flag } = parseOptions(options);
  const readAll = (opened: OpenFile) => concat([...readChunks(opened)]);
  const bytes = withFile(file, flag, undefined, (fd) => withOpenFile('read', fd, readAll));
  return toStringOrBuffer(bytes, encoding);
}

/** Writes a small file with one request to the host, in place of three. Returns false if the file needs more than that. */
function tryWriteAtOnce(file: unknown, flag: unknown, mode: unknown, bytes: Uint8Array): boolean {
  if (typeof file === 'number' || bytes.length > MAX_CHUNK_BYTES) return false;
  const { flags, appends, onlyFolder } = parseFlags(flag);
  const reply = withPath('open', file, (path, isDir) => {
    if (isDir || onlyFolder || DEVICES.has(path) || !flags.includes('write')) return undefined;
    return request({ op: 'write-file', path, flags, mode: applyUmask(mode ?? 0o666), appends }, bytes);
  });
  if (reply?.value) throw systemError(reply.value, 'write');
  return reply !== undefined;
}

const createWriter = (defaultFlag: string) => (file: unknown, data: unknown, options?: unknown) => {
  const { encoding, flag, mode } = parseOptions(options);
  const bytes = dataToBytes('data', data, encoding);
  if (tryWriteAtOnce(file, flag ?? defaultFlag, mode, bytes)) return;
  withFile(file, flag ?? defaultFlag, mode, (fd) => withOpenFile('write', fd, (opened) => opened.write(bytes, null)));
};

export const writeFile = createWriter('w');
export const appendFile = createWriter('a');

export const truncate = (path: unknown, length?: unknown): void =>
  withFile(path, 'r+', undefined, (fd) => ftruncate(fd, length));

export function copyFile(source: unknown, destination: unknown, flags = 0): void {
  const [from, to] = [toPathString(source, 'src'), toPathString(destination, 'dest')];
  const exclusive = flags & constants.COPYFILE_EXCL;

  function copy(input: OpenFile): void {
    // Read first, so that copying a directory fails before the destination is created.
    const first = input.read(MAX_CHUNK_BYTES, null);
    if (!exclusive && toAbsolute(from) === toAbsolute(to)) return;
    withFile(to, exclusive ? 'wx' : 'w', undefined, (fd) =>
      withOpenFile('write', fd, (output) => {
        output.write(first, null);
        for (const chunk of readChunks(input)) output.write(chunk, null);
        // The skill's own files are read-only, but a copy of one should be writable.
        const { mode, readOnly } = input.stat();
        if (output.handle !== undefined) fchmod(fd, readOnly ? mode | 0o200 : mode);
      }),
    );
  }
  withSystemErrors(() => withFile(from, 'r', undefined, (fd) => withOpenFile('read', fd, copy)), 'copyfile', from, to);
}
