/** Writes a small git repository without git: as the files of a checkout, or as a pack for a clone. */
import { hash } from 'node:crypto';
import { deflateSync } from 'node:zlib';

type Files = ReadonlyMap<string, Buffer>;

/** In the order of their type numbers in a pack, which start at 1. */
const OBJECT_TYPES = ['commit', 'tree', 'blob'] as const;
const AUTHOR = { name: 'Sample Author', email: 'author@mail.test' };
const DAY_SECONDS = 86_400;

export interface Repository {
  objects: Map<string, { type: (typeof OBJECT_TYPES)[number]; content: Buffer }>;
  /** The ids of the commits, oldest first. */
  commits: string[];
}

const sha1 = (bytes: Buffer) => hash('sha1', bytes, 'buffer');
const withHeader = (type: string, content: Buffer) =>
  Buffer.concat([Buffer.from(`${type} ${content.length}\0`), content]);
const byPath = ([a]: [string, unknown], [b]: [string, unknown]) => (a < b ? -1 : 1);
const words = (...values: number[]) => Buffer.from(Uint32Array.from(values).buffer).swap32();

/** Index and pack files have the same frame: a signature, the version 2, a count, the entries and a checksum. */
function frame(signature: string, entries: Buffer[]): Buffer {
  const body = Buffer.concat([Buffer.from(signature), words(2, entries.length), ...entries]);
  return Buffer.concat([body, sha1(body)]);
}

function addObject({ objects }: Repository, type: (typeof OBJECT_TYPES)[number], content: Buffer): Buffer {
  const id = sha1(withHeader(type, content));
  objects.set(id.toString('hex'), { type, content });
  return id;
}

function addTree(repository: Repository, files: [string, Buffer][]): Buffer {
  // A folder's name keeps its slash, which is also how git sorts it.
  const groups = Map.groupBy(files, ([path]) => path.replace(/\/.*/, '/'));
  const entries = [...groups].sort(byPath).flatMap(([name, members]) => {
    if (!name.endsWith('/'))
      return members.flatMap(([, content]) => [
        Buffer.from(`100644 ${name}\0`),
        addObject(repository, 'blob', content),
      ]);
    const below = members.map(([path, content]): [string, Buffer] => [path.slice(name.length), content]);
    return [Buffer.from(`40000 ${name.slice(0, -1)}\0`), addTree(repository, below)];
  });
  return addObject(repository, 'tree', Buffer.concat(entries));
}

/** The commits are a day apart and end yesterday, so that a command that asks for recent history finds them. */
export function createRepository(history: [message: string, files: Files][]): Repository {
  const repository: Repository = { objects: new Map(), commits: [] };
  const today = Math.floor(Date.now() / 1000 / DAY_SECONDS);
  for (const [index, [message, files]] of history.entries()) {
    const signature = `${AUTHOR.name} <${AUTHOR.email}> ${(today - history.length + index) * DAY_SECONDS} +0000`;
    const parents = repository.commits.slice(-1).map((id) => `parent ${id}\n`);
    const tree = addTree(repository, [...files]).toString('hex');
    const text = `tree ${tree}\n${parents.join('')}author ${signature}\ncommitter ${signature}\n\n${message}\n`;
    repository.commits.push(addObject(repository, 'commit', Buffer.from(text)).toString('hex'));
  }
  return repository;
}

export function createPack({ objects }: Repository): Buffer {
  const entries = Array.from(objects.values(), ({ type, content }) => {
    // The size is little-endian: 4 bits beside the type, then 7 bits a byte. A set top bit means that more follow.
    const header = [((OBJECT_TYPES.indexOf(type) + 1) << 4) | (content.length & 15)];
    for (let rest = content.length >> 4; rest > 0; rest >>= 7) header.push(rest & 127);
    const bytes = header.map((byte, index) => (index < header.length - 1 ? byte | 128 : byte));
    return Buffer.concat([Buffer.from(bytes), deflateSync(content)]);
  });
  return frame('PACK', entries);
}

/** Returns the files of `.git`. The branch `main` is one commit ahead of `remote`, and its first commit has a tag. */
export function createGitFolder(repository: Repository, staged: Files, remote: string): Map<string, Buffer> {
  const index = [...staged].sort(byPath).map(([path, content]) => {
    // Without times or an inode, git compares the file's content.
    const stat = words(0, 0, 0, 0, 0, 0, 0o100644, 0, 0, content.length);
    const id = addObject(repository, 'blob', content);
    const entry = Buffer.concat([stat, id, Buffer.of(0, path.length), Buffer.from(path)]);
    return Buffer.concat([entry, Buffer.alloc(8 - (entry.length % 8))]);
  });
  const { commits, objects } = repository;
  const config = [
    '[core]\nrepositoryformatversion = 0\nfilemode = false',
    `[user]\nname = ${AUTHOR.name}\nemail = ${AUTHOR.email}`,
    `[remote "origin"]\nurl = ${remote}\nfetch = +refs/heads/*:refs/remotes/origin/*`,
    '[branch "main"]\nremote = origin\nmerge = refs/heads/main',
  ];
  const texts = {
    HEAD: 'ref: refs/heads/main',
    config: config.join('\n'),
    'refs/heads/main': commits.at(-1),
    'refs/remotes/origin/HEAD': 'ref: refs/remotes/origin/main',
    'refs/remotes/origin/main': commits.at(-2),
    'refs/tags/v1.0.0': commits[0],
  };
  const files = new Map<string, Buffer>([['index', frame('DIRC', index)]]);
  for (const [path, text] of Object.entries(texts)) files.set(path, Buffer.from(`${text}\n`));
  for (const [id, { type, content }] of objects)
    files.set(`objects/${id.slice(0, 2)}/${id.slice(2)}`, deflateSync(withHeader(type, content)));
  return files;
}
