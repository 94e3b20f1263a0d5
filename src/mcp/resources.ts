/** Exposes skills' files as MCP resources, and implements the MCP skills extension (SEP-2640). */
import { isUtf8 } from 'node:buffer';
import { posix } from 'node:path';
import type { ListResourcesResult, Resource } from '@modelcontextprotocol/server';
import { ProtocolError, ProtocolErrorCode } from '@modelcontextprotocol/server';
import {
  DIRECTORY_MIME_TYPE,
  SKILL_LIMITS,
  type Skill,
  type SkillSource,
  SkillsExtension,
  skillEntry,
} from '@modelcontextprotocol/server/ext/skills';
import type { Toolbox } from '../agent/toolbox.ts';
import { HARD_LIMITS } from '../hard-limits.ts';
import type { ListedSkill } from '../operations/listing.ts';
import { formatSize, MB } from '../units.ts';
import { paginate } from './cursors.ts';
import { parseSkillUri, skillRoot, toSkillUri } from './skill-uri.ts';

type SkillFile = Awaited<ReturnType<Toolbox['filesOf']>>[number];

const MANIFEST = 'SKILL.md';
/** The SDK's clients disconnect on a 10 MB message, and JSON escaping can double the size of text. */
const MAX_RESOURCE_BYTES = 4 * MB;
/** For each skill, the shallowest files first. The others can be found by reading the skill's directories. */
const MAX_LISTED_FILES = 50;
const MIME_TYPES: Record<string, string> = {
  '.md': 'text/markdown',
  '.json': 'application/json',
  '.yaml': 'application/yaml',
  '.csv': 'text/csv',
  '.js': 'text/javascript',
  '.py': 'text/x-python',
  '.pdf': 'application/pdf',
  '.png': 'image/png',
};

/** Other control characters take six bytes each in JSON, so files that contain them are sent as binary. */
const isText = (bytes: Buffer) => isUtf8(bytes) && !bytes.some((byte) => byte < 32 && ![9, 10, 13].includes(byte));
const mimeTypeOf = ({ path, bytes }: SkillFile) =>
  MIME_TYPES[posix.extname(path).toLowerCase()] ??
  (isText(bytes.subarray(0, MAX_RESOURCE_BYTES)) ? 'text/plain' : 'application/octet-stream');

const toResource = (skill: string, file: SkillFile, name: string): Resource => ({
  uri: toSkillUri(skill, file.path),
  name,
  mimeType: mimeTypeOf(file),
  size: file.bytes.length,
});

/** Returns undefined unless the skill strictly follows the Agent Skills format and fits the extension's limits. */
async function toSkillEntry(skill: string, files: SkillFile[]): Promise<Skill | undefined> {
  const totalBytes = files.reduce((sum, { bytes }) => sum + bytes.length, 0);
  if (files.length > SKILL_LIMITS.files || totalBytes > SKILL_LIMITS.bytes) return undefined;
  // The frontmatter's size is checked first, because the SDK parses it in this process, outside any sandbox.
  const frontmatterEnd = files.find(({ path }) => path === MANIFEST)?.bytes.indexOf('\n---') ?? -1;
  if (frontmatterEnd < 0 || frontmatterEnd > HARD_LIMITS.manifestBytes) return undefined;
  const contents = Object.fromEntries(files.map(({ path, bytes }) => [path, bytes]));
  return skillEntry(skillRoot(skill), contents).catch(() => undefined);
}

function listDirectory(skill: string, dir: string, files: SkillFile[]): Resource[] {
  const prefix = dir && `${dir}/`;
  const children = new Map<string, Resource>();
  for (const file of files.filter(({ path }) => path.startsWith(prefix))) {
    const [name = '', rest] = file.path.slice(prefix.length).split('/');
    if (rest) children.set(name, { uri: toSkillUri(skill, prefix + name), name, mimeType: DIRECTORY_MIME_TYPE });
    else children.set(name, toResource(skill, file, name));
  }
  return [...children.values()];
}

export function createSkillResources(toolbox: Toolbox, skills: () => Promise<ListedSkill[]>) {
  /** A hidden, broken or unknown skill has no files. */
  const filesOf = (skill: string) => toolbox.filesOf(skill).catch((): SkillFile[] => []);

  async function find(uri: string) {
    const location = parseSkillUri(uri);
    return location && { ...location, files: await filesOf(location.skill) };
  }

  /** Processes one skill at a time, because all of a skill's files are held in memory. */
  async function collectPage<Item>(
    cursor: string | undefined,
    itemsOf: (skill: ListedSkill, files: SkillFile[]) => Item[] | Promise<Item[]>,
  ) {
    const { items: page, ...next } = paginate(await skills(), cursor);
    const items: Item[] = [];
    for (const skill of page) items.push(...(await itemsOf(skill, await filesOf(skill.name))));
    return { items, next };
  }

  const source: SkillSource = {
    async list({ cursor }) {
      const { items, next } = await collectPage(cursor, async ({ name }, files) => [await toSkillEntry(name, files)]);
      return { skills: items.filter((entry) => entry !== undefined), ...next };
    },
    async get(uri) {
      const found = await find(uri);
      const entry = found && (await toSkillEntry(found.skill, found.files));
      return entry?.uri === uri ? entry : undefined;
    },
    async read(uri) {
      const found = await find(uri);
      const file = found?.files.find(({ path }) => path === found.path);
      if (!file) return undefined;
      if (file.bytes.length > MAX_RESOURCE_BYTES) {
        const message = `This file is larger than ${formatSize(MAX_RESOURCE_BYTES)}. Read it with read_skill.`;
        throw new ProtocolError(ProtocolErrorCode.InvalidParams, message);
      }
      const content = isText(file.bytes) ? { text: file.bytes.toString() } : { bytes: file.bytes };
      return { mimeType: mimeTypeOf(file), ...content };
    },
    async readDirectory(uri, { cursor }) {
      const found = await find(uri);
      const children = found ? listDirectory(found.skill, found.path, found.files) : [];
      const { items, ...next } = paginate(children, cursor);
      return children.length > 0 ? { resources: items, ...next } : undefined;
    },
  };

  async function list(cursor: string | undefined): Promise<ListResourcesResult> {
    const { items, next } = await collectPage(cursor, ({ name }, files) =>
      files
        .toSorted((a, b) => a.path.split('/').length - b.path.split('/').length)
        .slice(0, MAX_LISTED_FILES)
        .map((file) => toResource(name, file, file.path === MANIFEST ? name : `${name}/${file.path}`)),
    );
    return { resources: items, ...next };
  }

  return { extension: new SkillsExtension({ source }), list };
}
