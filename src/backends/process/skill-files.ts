/**
 * Lists the skill's files as a process sandbox gets them. A zip file, a checkout on Windows or the author's own machine
 * can leave a script unable to start, so scripts are repaired here. The snapshot, and so the digest, stay as they are.
 */
import { PAGE_BYTES } from '../../page-size.ts';
import { SKILL_DIR } from '../../sandbox-paths.ts';
import type { RunnableSkill } from '../../skill/skill.ts';
import type { Snapshot, SnapshotFile } from '../../skill/snapshot.ts';
import { KB, MB } from '../../units.ts';
import { detectLanguage, parseShebang } from '../language.ts';
import type { LoadedFile } from './driver.ts';
import { listPackageLinks } from './package-links.ts';

/** A script in such a folder is there to be read or copied, so it keeps its bytes. */
const DATA_DIR = /(^|\/)(assets|templates|fixtures|testdata|node_modules)\//;
/** Anything larger is an installer with an archive inside. */
const MAX_SCRIPT_BYTES = 16 * MB;
/** A file in a tmpfs takes whole pages, and its directories take a little more. */
const FILE_OVERHEAD_BYTES = PAGE_BYTES + 2 * KB;
const BOM = /^\xEF\xBB\xBF/;
/** Where these are installed differs between machines, so the sandbox's PATH decides. */
const PORTABLE_INTERPRETER = /^(bash|zsh|python3|node|bun|deno|uv|npx|tsx|perl|ruby|php|Rscript|pwsh)$/;

const repairedFiles = new WeakMap<SnapshotFile, SnapshotFile>();

/** Returns the first line that makes the kernel choose the interpreter that a call of this script would get. */
function repairShebang(line: string, [program = '', ...flags]: string[]): string {
  // Scripts that say `sh` are often written on systems where that is bash.
  const name = program
    .replace(/^sh$/, 'bash')
    .replace(/^python[\d.]*$/, 'python3')
    .replace(/^nodejs$/, 'node');
  const isKept = !PORTABLE_INTERPRETER.test(name) || /^#! *\/(skill\/|bin\/bash( \S+)?$)/.test(line);
  return isKept ? line : ['#!/usr/bin/env', ...(flags.length > 0 ? ['-S'] : []), name, ...flags].join(' ');
}

function repairScript(skill: RunnableSkill, path: string, file: SnapshotFile): SnapshotFile {
  const { bytes } = file;
  const [shebang, isShell] = [parseShebang(skill, path), detectLanguage(skill, path) === 'shell'];
  if (shebang.length === 0 && !isShell)
    return bytes.toString('latin1', 0, 4) === '\x7fELF' ? { bytes, executable: true } : file;
  if (DATA_DIR.test(path) || bytes.length > MAX_SCRIPT_BYTES || bytes.includes(0)) return { bytes, executable: true };
  // Latin-1 maps each byte to one character, so that all other bytes survive, whatever their encoding.
  const original = bytes.toString('latin1');
  let text = original.replace(BOM, '');
  // Where most lines end in LF, the CRs may be data in a here-document. Other interpreters accept CRLF.
  const isMostlyCrlf = text.replaceAll('\r\n', '').length < text.replaceAll('\n', '').length;
  if (isShell && (isMostlyCrlf || !text.includes('<<'))) text = text.replaceAll('\r\n', '\n');
  text = text.replace(/^(#![^\r\n]*)\r?/, (_, line: string) => repairShebang(line, shebang));
  return { bytes: text === original ? bytes : Buffer.from(text, 'latin1'), executable: true };
}

export function getRepairedFile(skill: RunnableSkill, path: string, file: SnapshotFile): SnapshotFile {
  const repaired = repairedFiles.get(file) ?? repairScript(skill, path, file);
  repairedFiles.set(file, repaired);
  return repaired;
}

/** Lists what goes in `SKILL_DIR`. `rewritten` has the shell scripts whose paths were rewritten for this call. */
export function* listSkillFiles(skill: RunnableSkill, rewritten: Map<string, Buffer>): Generator<LoadedFile> {
  for (const [path, file] of skill.snapshot.files) {
    const { bytes, executable } = getRepairedFile(skill, path, file);
    // The sandbox cannot change these files, so the write bit only affects a copy, which a script may want to edit.
    yield { path: `${SKILL_DIR}/${path}`, bytes: rewritten.get(path) ?? bytes, mode: executable ? 0o755 : 0o644 };
  }
  yield* listPackageLinks(skill.snapshot);
}

export const countLoadBytes = ({ bytes, files }: Snapshot): number => bytes + (files.size + 1) * FILE_OVERHEAD_BYTES;
