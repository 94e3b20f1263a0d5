/** Builds the launcher copy of a skill: its instructions and assets, with a launcher in place of each script. */
import { mkdirSync, writeFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { stringify } from 'yaml';
import { detectLanguage, type Language } from '../../backends/language.ts';
import { AGENT_INSTRUCTIONS } from '../../changes/protected-paths.ts';
import { tryOrUndefined } from '../../errors.ts';
import { LAUNCHER_MARKER } from '../../skill/launcher-marker.ts';
import { readFields } from '../../skill/manifest-parser.ts';
import { readInstructions, type Skill } from '../../skill/skill.ts';
import type { SnapshotFile } from '../../skill/snapshot.ts';
import { isBareName, isInertFile, isProgram } from './file-kinds.ts';
import { escapeFileMentions, formatFrontmatter, rewriteInstructions } from './instructions.ts';
import { LAUNCHER_FORMATS, type SandboxCommand } from './launchers.ts';
import { formatMarker, hashBytes } from './marker.ts';

export interface LauncherCopy {
  files: Map<string, SnapshotFile>;
  markerHash: string;
  /** The scripts that have a launcher. */
  scripts: string[];
  /** The files that exist only in the sandbox. */
  omitted: string[];
  /** The keys of the frontmatter that would run or permit something. */
  droppedKeys: string[];
}

const SKILL_FILE = /(^|\/)skill\.md$/i;
const ACTIVE_KEYS = ['allowed_tools', 'hooks', 'mcp', 'mcpservers', 'agent', 'shell'];

const toFile = (text: string, executable = false): SnapshotFile => ({ bytes: Buffer.from(text), executable });
const decode = (bytes: Buffer) => new TextDecoder().decode(bytes);

/** A program with no extension is started directly, so a shell launcher serves for any language. */
function chooseLanguage(skill: Skill, path: string, { bytes, executable }: SnapshotFile): Language | undefined {
  if (/\.(md|d\.ts)$/i.test(path)) return undefined;
  return detectLanguage(skill, path) ?? (isBareName(path) && (executable || isProgram(bytes)) ? 'shell' : undefined);
}

/** Returns the file as the copy has it, or undefined if it is left out. */
function copyDocument(path: string, bytes: Buffer, run: string): SnapshotFile | undefined {
  const readOwnFields = () => tryOrUndefined(() => readFields(path, bytes));
  // Some agents load a nested skill as one of its own.
  if (SKILL_FILE.test(path))
    return toFile(rewriteInstructions(decode(bytes), formatFrontmatter(readOwnFields() ?? {}).text, run));
  if (AGENT_INSTRUCTIONS.test(basename(path).toLowerCase())) return toFile(escapeFileMentions(decode(bytes)));
  if (!/(^|\/)agents\/openai\.ya?ml$/i.test(path))
    return isInertFile(path, bytes) ? { bytes, executable: false } : undefined;
  // Its key `dependencies` makes Codex install MCP servers.
  const fields = readOwnFields();
  return fields && toFile(stringify({ interface: fields.interface, policy: fields.policy }));
}

/** `source` tells someone who gets the copy with a project where to install the skill from. */
export function buildLauncherCopy(skill: Skill, sandbox: SandboxCommand, source: string | undefined): LauncherCopy {
  const { name, digest, manifest, snapshot } = skill;
  const run = `${sandbox.commandLine} run ${name}`;
  const frontmatter = formatFrontmatter({ name, description: name, ...manifest.fields });
  const instructions = rewriteInstructions(readInstructions(skill), frontmatter.text, run);
  const files = new Map([['SKILL.md', toFile(instructions)]]);
  const [scripts, omitted]: [string[], string[]] = [[], []];
  for (const [path, file] of snapshot.files) {
    if (/^skill\.md$/i.test(path) || /(^|\/)(node_modules|__pycache__)\//.test(path)) continue;
    const language = chooseLanguage(skill, path, file);
    const spec = { name, digest, script: path, source: language ? decode(file.bytes) : '', sandbox };
    const copied = language ? toFile(LAUNCHER_FORMATS[language](spec), true) : copyDocument(path, file.bytes, run);
    if (language) scripts.push(path);
    if (copied) files.set(path, copied);
    else omitted.push(path);
  }
  const marker = toFile(formatMarker({ name, digest, source }, files));
  const droppedKeys = frontmatter.dropped
    .filter((key) => ACTIVE_KEYS.includes(key))
    .map((key) => key.replace('_', '-'));
  return {
    files: files.set(LAUNCHER_MARKER, marker),
    markerHash: hashBytes(marker.bytes),
    scripts,
    omitted,
    droppedKeys,
  };
}

export function writeLauncherCopy({ files }: LauncherCopy, folder: string): void {
  for (const [path, { bytes, executable }] of files) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), bytes, { flag: 'wx', mode: executable ? 0o755 : 0o644 });
  }
}
