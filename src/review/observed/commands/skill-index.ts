/** Looks up what filling in a command needs to know about a skill: its scripts, their source and their arguments. */
import { posix } from 'node:path';
import { detectLanguage, parseShebang } from '../../../backends/language.ts';
import { quoteForShell } from '../../../display-text.ts';
import { FileSet } from '../../../packages/inference/files.ts';
import { SKILL_DIR } from '../../../sandbox-paths.ts';
import { listAliases } from '../../../shell/folder-aliases.ts';
import { getHome, listFolderNames } from '../../../skill/folder-names.ts';
import { SCRIPT_EXTENSION, type Skill } from '../../../skill/skill.ts';
import { KB } from '../../../units.ts';
import type { StaticAnalysis } from '../../static/analyze.ts';
import { readSignature, type Signature } from './parameters.ts';
import { isCommonProgram } from './programs.ts';

export type Documents = StaticAnalysis['documents'];

const MAX_SOURCE_BYTES = 200 * KB;
const INTERPRETERS = { Python: 'python3', JavaScript: 'node', shell: 'bash' };

/** Instructions often misspell a script's name in these ways, and an agent finds the file all the same. */
const foldName = (path: string) =>
  posix
    .basename(path)
    .toLowerCase()
    .replace(/^\d+[-_]|[-_]/g, '');

export class SkillIndex {
  readonly skill: Skill;
  readonly documents: Documents;
  readonly files: FileSet;
  readonly #scriptsByName: Map<string, string[]>;
  readonly #signatures = new Map<string, Signature>();

  constructor(skill: Skill, documents: Documents = new Map()) {
    this.skill = skill;
    this.documents = documents;
    this.files = new FileSet(skill.snapshot.files);
    const scripts = [...skill.snapshot.files.keys()].filter((path) => this.#isScript(path));
    this.#scriptsByName = Map.groupBy(
      scripts.sort((a, b) => a.length - b.length),
      foldName,
    );
  }

  #isScript(path: string): boolean {
    if (path.includes('node_modules/')) return false;
    return SCRIPT_EXTENSION.test(path) || (!posix.extname(path) && parseShebang(this.skill, path).length > 0);
  }

  /** Returns the script that a path means, whatever it calls the skill's folder. A bare name may lack its extension. */
  findScript(path: string): string | undefined {
    if (path.includes('://') || isCommonProgram(path)) return undefined;
    const names = /[./]/.test(path) ? [path] : ['', '.sh', '.py', '.js', '.mjs'].map((extension) => path + extension);
    const candidates = names.flatMap((name) => this.#scriptsByName.get(foldName(name)) ?? []);
    return candidates.findLast((script) => `/${path}`.endsWith(`/${script}`)) ?? candidates[0];
  }

  /** Returns the sandbox's spelling of a path that starts with some name for the skill's folder. */
  findInFolder(path: string, isEntered: boolean): string | undefined {
    const root = posix.join(SKILL_DIR, getHome(this.skill), '.');
    for (const { length, kind } of listAliases(path, { names: listFolderNames(this.skill), hostPaths: [] })) {
      const rest = path.slice(length);
      const exists = rest.length > 1 && this.files.findByName(posix.basename(rest)).length > 0;
      // The sandbox sets the plugin's root itself, and the other aliases may also be the user's folders.
      if (path.includes('CLAUDE_PLUGIN_ROOT') && kind !== 'installed') continue;
      if (kind === 'certain' || (kind !== 'named' && (exists || (isEntered && rest.length <= 1)))) return root + rest;
    }
    const file = /^["{$~/.].*\//s.test(path) && !path.includes('://') ? this.files.findByEnding(path) : undefined;
    return file?.includes('/') && path.endsWith(`/${file}`) ? posix.join(SKILL_DIR, file) : undefined;
  }

  read(path: string | undefined): string {
    return path ? new TextDecoder().decode(this.files.byPath.get(path)?.bytes.subarray(0, MAX_SOURCE_BYTES)) : '';
  }

  getSignature(script: string): Signature {
    const signature = this.#signatures.get(script) ?? readSignature(this.read(script));
    this.#signatures.set(script, signature);
    return signature;
  }
}

/** Returns the command that starts one of the skill's scripts, which need not be executable. */
export function formatInvocation(skill: Skill, script: string, args: string[] = []): string {
  const language = detectLanguage(skill, script);
  const interpreter = language ? [INTERPRETERS[language]] : parseShebang(skill, script).slice(0, 1);
  return [...interpreter, posix.join(SKILL_DIR, script), ...args].map(quoteForShell).join(' ');
}
