/** Rewrites the paths in a call's command, and in the shell scripts that the call runs, for the sandbox's layout. */
import { isUtf8 } from 'node:buffer';
import type { InputListing } from '../../broker/files/transfer.ts';
import { UserFiles } from '../../shell/user-files.ts';
import { KB } from '../../units.ts';
import type { Program, RunSpec } from '../backend.ts';
import { detectLanguage } from '../language.ts';
import { getRepairedFile } from './skill-files.ts';

export interface ResolvedProgram {
  program: Program;
  /** The new content of the scripts that changed, by their path in the skill. */
  rewrittenScripts: Map<string, Buffer>;
  warnings: string[];
}

/** The scripts are hostile and are parsed on the host's event loop, so one call has only this much of them parsed. */
const MAX_PARSED_BYTES = 128 * KB;
const MAX_PARSED_SCRIPTS = 16;

const SKILL_PATH = /(scripts|skills|references|assets|templates)\//;

const loadRewriter = () => import('../../shell/rewrite.ts');

export async function resolvePaths(spec: RunSpec, { folders, files, links }: InputListing): Promise<ResolvedProgram> {
  const { skill, script, command, policy } = spec;
  const inputs = [...folders, ...files, ...links].map(({ path }) => path).filter((path) => !path.startsWith('/'));
  const context = { user: new UserFiles(inputs, spec.workspace), env: policy.env };
  const rewritten = command === undefined ? undefined : (await loadRewriter()).rewriteCommand(command, skill, context);

  const rewrittenScripts = new Map<string, Buffer>();
  const toVisit = new Set(rewritten?.scripts ?? [String(script)]);
  let [bytesLeft, scriptsLeft] = [MAX_PARSED_BYTES, MAX_PARSED_SCRIPTS];
  for (const path of toVisit) {
    const file = skill.snapshot.files.get(path);
    if (!file || file.bytes.length > bytesLeft || detectLanguage(skill, path) !== 'shell') continue;
    const { bytes } = getRepairedFile(skill, path, file);
    if (!isUtf8(bytes) || !SKILL_PATH.test(String(bytes))) continue;
    const { command: text, scripts } = (await loadRewriter()).rewriteScript(path, String(bytes), skill, context);
    if (text !== String(bytes)) rewrittenScripts.set(path, Buffer.from(text));
    for (const called of scripts) toVisit.add(called);
    bytesLeft -= bytes.length;
    if (--scriptsLeft === 0) break;
  }
  const program = rewritten ? { command: rewritten.command } : spec;
  return { program, rewrittenScripts, warnings: rewritten?.warnings ?? [] };
}
