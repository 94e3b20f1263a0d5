/** Implements the read_skill tool. It reads a skill's instructions and files from the snapshot, never from disk. */
import { posix } from 'node:path';
import { SandboxError } from '../errors.ts';
import { HARD_LIMITS } from '../hard-limits.ts';
import { decodeWholeCharacters, isContinuationByte } from '../runtime/middleware/preview.ts';
import { SKILL_DIR } from '../sandbox-paths.ts';
import type { Skill } from '../skill/skill.ts';
import type { Snapshot } from '../skill/snapshot.ts';
import { KB } from '../units.ts';
import { invalidArguments, type ToolArguments } from './arguments.ts';
import { stripInvisible, toSingleLine } from './sanitize.ts';
import { describeSkill, simplifiedSchemaOf } from './skill-tool.ts';

const PAGE_BYTES = 16 * KB;
const MAX_LISTING_LENGTH = 4 * KB;
const BASE_DIR = '{baseDir}';
const SKILL_PREFIX = new RegExp(`^(\\{baseDir\\}|${SKILL_DIR})(/|$)`);
const FRONTMATTER = /^(?:\xef\xbb\xbf)?\s*---[ \t]*\r?\n(?:[^\n]*\n)*?(?:---|\.\.\.)[ \t]*(?:[\r\n]+|$)/;

/** A registered host function exposes no files, because its snapshot holds the host program's own source code. */
export const readableFiles = ({ hostFunction, snapshot }: Skill): Snapshot['files'] =>
  hostFunction ? new Map() : snapshot.files;

/** Converts a path as SKILL.md writes it, such as `{baseDir}/x.py`, to a key of the snapshot. */
export const toSkillRelativePath = (path: string): string =>
  posix.normalize(path.replace(SKILL_PREFIX, '')).replace(/\/$/, '');

function readPage(file: string, bytes: Uint8Array, offset: number) {
  if (offset > bytes.length)
    throw invalidArguments(`The file has only ${bytes.length} bytes.`, "Use the previous page's nextOffset.");
  let end = Math.min(offset + PAGE_BYTES, bytes.length);
  // The page is extended so that it splits neither `{baseDir}` nor a character.
  const split = Buffer.from(bytes.subarray(end - BASE_DIR.length + 1, end + BASE_DIR.length - 1)).indexOf(BASE_DIR);
  if (end < bytes.length && split >= 0) end += split + 1;
  for (let extra = 0; extra < 3 && isContinuationByte(bytes[end]); extra++) end++;
  const text = decodeWholeCharacters(bytes.subarray(offset, end));
  const isProse = /\.(md|txt)$/i.test(file);
  return {
    text: isProse ? stripInvisible(text).replaceAll(BASE_DIR, SKILL_DIR) : text,
    nextOffset: end < bytes.length ? end : null,
  };
}

/** Lists as many paths as fit, the shallowest first, because a directory of packages can hold thousands of files. */
function listFiles(paths: string[]) {
  const depthOf = (path: string) => path.split('/').length;
  const sorted = paths.filter((path) => stripInvisible(path) === path).sort((a, b) => depthOf(a) - depthOf(b));
  let length = 0;
  const files = sorted.filter((path) => {
    length += path.length + 3;
    return length <= MAX_LISTING_LENGTH;
  });
  return { files, ...(files.length < paths.length && { moreFiles: paths.length - files.length }) };
}

function readFile(skill: Skill, file: string, offset: number): object {
  const files = readableFiles(skill);
  const bytes = files.get(file)?.bytes;
  if (bytes?.subarray(0, PAGE_BYTES).includes(0))
    throw invalidArguments(`That file is binary (${bytes.length} bytes).`, "Run one of the skill's scripts on it.");
  if (bytes) return { file, bytes: bytes.length, ...readPage(file, bytes, offset) };
  const below = [...files.keys()].filter((path) => file === '.' || path.startsWith(`${file}/`));
  if (below.length > 0) return listFiles(below);
  const message = `The skill ${skill.name} has no file ${toSingleLine(file, 200)}.`;
  throw new SandboxError('NOT_FOUND', message, 'Leave out "file" for the list of its files.');
}

export function readSkill(skill: Skill, { file, offset }: ToolArguments): object {
  if (file !== undefined) return readFile(skill, toSkillRelativePath(file), offset ?? 0);
  const { name, manifest, entry } = skill;
  const files = readableFiles(skill);
  const [path = '', { bytes = new Uint8Array() } = {}] = [...files].find(([path]) => /^skill\.md$/i.test(path)) ?? [];
  const head = Buffer.from(bytes.subarray(0, HARD_LIMITS.manifestBytes)).toString('latin1');
  const { text, nextOffset } = readPage(path, bytes, offset || (FRONTMATTER.exec(head)?.[0].length ?? 0));
  if (offset) return { name, instructions: text, nextOffset };
  return {
    name,
    description: describeSkill(manifest),
    hasEntry: entry !== undefined,
    parameters: simplifiedSchemaOf(manifest) ?? null,
    instructions: text,
    nextOffset,
    ...listFiles([...files.keys()]),
  };
}
