/** Looks up what filling in a command needs to know about a skill: its scripts, their source and their arguments. */
import { posix } from 'node:path';
import { detectLanguage, parseShebang } from '../../../backends/language.ts';
import { quoteForShell } from '../../../display-text.ts';
import { tryOrUndefined } from '../../../errors.ts';
import { parseJson } from '../../../json.ts';
import { FileSet } from '../../../packages/inference/files.ts';
import { SKILL_DIR } from '../../../sandbox-paths.ts';
import { listAliases } from '../../../shell/folder-aliases.ts';
import { getHome, listFolderNames } from '../../../skill/folder-names.ts';
import { findInstructionsPath, SCRIPT_EXTENSION, type Skill } from '../../../skill/skill.ts';
import { KB } from '../../../units.ts';
import type { StaticAnalysis } from '../../static/analyze.ts';
import { ExampleTexts } from './example-text.ts';
import { findReadFormat } from './guess-format.ts';
import { isCommonProgram } from './programs.ts';
import { findExampleUrl, readTraits, type ScriptTraits } from './script-traits.ts';

export type Documents = StaticAnalysis['documents'];

const MAX_SOURCE_BYTES = 200 * KB;
const MAX_PACKAGE_SCRIPT_LENGTH = 300;
const MAX_READ_FILES = 150;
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
  readonly examples: ExampleTexts;
  /** The files with commands that a limit has left out. */
  readonly pastLimits = new Set<string>();
  readonly #scriptsByName: Map<string, string[]>;
  #packageScripts: Record<string, unknown> | undefined;
  readonly #texts = new Map<string, string>();
  readonly #traits = new Map<string, ScriptTraits>();

  constructor(skill: Skill, documents: Documents = new Map()) {
    this.skill = skill;
    this.documents = documents;
    this.files = new FileSet(skill.snapshot.files);
    this.examples = new ExampleTexts(
      skill.snapshot.files,
      [...documents.values()].flatMap(({ snippets }) => snippets),
    );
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
    const isBare = !/[./]/.test(path);
    const names = isBare ? ['', '.sh', '.py', '.js', '.mjs'].map((extension) => path + extension) : [path];
    // A module that is named after another program, which it wraps, is not what that program's name means.
    const candidates = names
      .flatMap((name) => this.#scriptsByName.get(foldName(name))?.slice(0, 100) ?? [])
      .filter((script) => !isBare || (parseShebang(this.skill, script).length > 0 && script.split('/').length <= 2));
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

  /** Returns the command that `npm run NAME` stands for, if the skill defines it. */
  findPackageScript(name: string): string | undefined {
    this.#packageScripts ??= Object(
      tryOrUndefined(() => parseJson(this.read(`${getHome(this.skill)}package.json`)).scripts),
    );
    const command = this.#packageScripts?.[name];
    return typeof command === 'string' && command.length <= MAX_PACKAGE_SCRIPT_LENGTH ? command : undefined;
  }

  read(path: string): string {
    const bytes = this.files.byPath.get(path)?.bytes.subarray(0, MAX_SOURCE_BYTES);
    const text = this.#texts.get(path) ?? (this.#texts.size < MAX_READ_FILES ? new TextDecoder().decode(bytes) : '');
    this.#texts.set(path, text);
    return text;
  }

  getTraits(script: string): ScriptTraits {
    const known = this.#traits.get(script);
    if (known) return known;
    const [source, instructions] = [
      this.read(script),
      this.read(findInstructionsPath(this.skill, getHome(this.skill)) ?? ''),
    ];
    const traits = { ...readTraits(source), exampleUrl: findExampleUrl(`${instructions}\n${source}`, this.skill.name) };
    // A script may leave its reading to a module. The instructions name other Markdown files for other reasons.
    if (source) traits.format ??= findReadFormat(instructions.replaceAll('.md', ''));
    this.#traits.set(script, traits);
    return traits;
  }
}

/** Returns the command that starts one of the skill's scripts, which need not be executable. */
export function formatInvocation(skill: Skill, script: string, args: string[] = []): string {
  const language = detectLanguage(skill, script);
  const shebang = parseShebang(skill, script).slice(0, 1);
  const interpreter = language && shebang[0] !== 'bun' ? [INTERPRETERS[language]] : shebang;
  return [...interpreter, posix.join(SKILL_DIR, script), ...args].map(quoteForShell).join(' ');
}
