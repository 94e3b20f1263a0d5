/** Unpacks the zip, tar and gzip files that a skill bundles, such as wheels and npm tarballs, into memory. */
import { posix } from 'node:path';
import { Readable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { promisify } from 'node:util';
import { gunzip } from 'node:zlib';
import { fromBufferPromise } from 'yauzl';
import { getErrorCode } from '../../errors.ts';
import { HARD_LIMITS } from '../../hard-limits.ts';
import { readTarEntries } from '../../tar-reader.ts';
import { formatSize } from '../../units.ts';
import { ARCHIVE_MAGIC, DOCUMENT_NAME } from '../rules/static/contents.ts';
import { READER_LIMITS } from '../static/limits.ts';
import type { ReviewedFile } from './reviewed-file.ts';

/** Between the path of an archive and the path of its member. */
export const MEMBER_SEPARATOR = '!/';

const { archiveBytes, archiveMembers, archiveDepth } = READER_LIMITS;
const TOO_LARGE = `a review unpacks at most ${formatSize(archiveBytes)} and ${archiveMembers} files`;
const MAX_DEFLATE_RATIO = 1032;
const DOCUMENT_PART =
  /\.(xml|rels|vml|x?html|css|opf|ncx|rdf|png|jpe?g|gif|svg|[ew]mf|bin|\w*ttf|fntdata)$|^mimetype$/i;

/** Its message is the reason that the report gives. */
class UnpackError extends Error {}

interface Member {
  name: string;
  isFile: boolean;
  /** How many bytes reading it decompresses. */
  cost: number;
  mode: number;
  read(): Promise<Buffer>;
}

async function* listZip(bytes: Buffer): AsyncGenerator<Member> {
  // The library stops a member that is larger than it says. Its check of names is off, as nothing is written to disk.
  const zip = await fromBufferPromise(bytes, { decodeStrings: false });
  for await (const entry of zip.eachEntry()) {
    const name = entry.fileNameRaw.toString().replaceAll('\\', '/');
    const read = async () => buffer(await zip.openReadStreamPromise(entry));
    yield {
      name,
      isFile: !name.endsWith('/'),
      cost: entry.uncompressedSize,
      mode: entry.externalFileAttributes >>> 16,
      read,
    };
  }
}

async function* listTar(bytes: Buffer): AsyncGenerator<Member> {
  for await (const { header, content } of readTarEntries(Readable.from([bytes]))) {
    const data = await buffer(content);
    const isFile = header.type === 'file' || data.length > 0;
    yield { name: header.name, isFile, cost: 0, mode: header.mode ?? 0, read: async () => data };
  }
}

const isTar = (bytes: Buffer): boolean => bytes.toString('latin1', 257, 262) === 'ustar';

class Unpacker {
  readonly #files: Map<string, ReviewedFile>;
  #bytesLeft = archiveBytes;
  #membersLeft = archiveMembers;

  constructor(files: Map<string, ReviewedFile>) {
    this.#files = files;
  }

  async unpack(path: string, file: ReviewedFile, depth: number): Promise<void> {
    if (!ARCHIVE_MAGIC.test((file.privateBytes ?? file.bytes).toString('hex', 0, 512))) return;
    const isDocument = DOCUMENT_NAME.test(path);
    try {
      if (file.privateBytes) throw new UnpackError('the archive may hold secrets, so it was not opened');
      if (depth >= archiveDepth) throw new UnpackError('it is inside too many other archives');
      for await (const member of this.#list(path, file.bytes)) {
        if (--this.#membersLeft < 0) throw new UnpackError(TOO_LARGE);
        // Anything can be given a document's name, so the parts that no document has are still read.
        if (!member.isFile || (isDocument && DOCUMENT_PART.test(member.name))) continue;
        this.#bytesLeft -= member.cost;
        if (this.#bytesLeft < 0) throw new UnpackError(TOO_LARGE);
        const unpacked = { bytes: await member.read(), executable: (member.mode & 0o100) !== 0 };
        await this.unpack(this.#add(path, member.name, unpacked), unpacked, depth + 1);
      }
    } catch (error) {
      const unread = error instanceof UnpackError ? error.message : 'the archive is corrupt or encrypted';
      this.#files.set(path, { ...file, unread });
    }
  }

  async *#list(path: string, bytes: Buffer): AsyncGenerator<Member> {
    if (bytes.toString('latin1', 0, 2) === 'PK' && !isTar(bytes)) return yield* listZip(bytes);
    if (isTar(bytes)) return yield* listTar(bytes);
    if (bytes.toString('hex', 0, 2) !== '1f8b') throw new UnpackError('only zip, tar and gzip archives are opened');
    const plain = await this.#gunzip(bytes);
    if (isTar(plain)) return yield* listTar(plain);
    const name = posix.basename(path).replace(/\.gz$/i, '');
    yield { name, isFile: true, cost: 0, mode: 0, read: async () => plain };
  }

  async #gunzip(bytes: Buffer): Promise<Buffer> {
    if (this.#bytesLeft <= 0) throw new UnpackError(TOO_LARGE);
    try {
      const plain = await promisify(gunzip)(bytes, { maxOutputLength: this.#bytesLeft });
      this.#bytesLeft -= plain.length;
      return plain;
    } catch (error) {
      // A failure takes time too, and how much was decompressed before it is unknown.
      this.#bytesLeft -= bytes.length * MAX_DEFLATE_RATIO;
      throw getErrorCode(error) === 'ERR_BUFFER_TOO_LARGE' ? new UnpackError(TOO_LARGE) : error;
    }
  }

  /** Returns the member's key. Two members may share a name, and tools differ in which of them they use. */
  #add(archive: string, name: string, file: ReviewedFile): string {
    const inside = posix.normalize(`/${name.slice(-HARD_LIMITS.pathBytes)}`).slice(1);
    const plain = `${archive}${MEMBER_SEPARATOR}${inside}`;
    const key = this.#files.has(plain) ? `${archive}${MEMBER_SEPARATOR}(${this.#files.size})/${inside}` : plain;
    this.#files.set(key, file);
    return key;
  }
}

/** Adds the members of each archive in `files`. An archive that is not unpacked in full gets the reason. */
export async function addArchiveMembers(files: Map<string, ReviewedFile>): Promise<void> {
  const unpacker = new Unpacker(files);
  // Smaller files come first, so that one large archive cannot keep the others from being read.
  for (const [path, file] of [...files].sort(([, a], [, b]) => a.bytes.length - b.bytes.length))
    await unpacker.unpack(path, file, 0);
}
