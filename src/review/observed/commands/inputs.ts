/** Decides which of a command's paths are files and folders that must exist before it runs. */
import { posix } from 'node:path';
import { isAtOrBelow } from '../../../paths.ts';
import { HOME_DIR, SKILL_DIR, TMP_DIR, WORK_DIR } from '../../../sandbox-paths.ts';
import type { NamedPath } from '../../../shell/rewrite.ts';
import { isDecoyFile } from '../decoys.ts';
import type { SampleRequest } from '../samples/samples.ts';
import { findNamedFormat } from './guess-format.ts';
import type { SkillIndex } from './skill-index.ts';
import { toWords, type Use } from './values.ts';

const MAX_INPUTS = 20;
const PLAIN_PATH = /^[\p{L}\d_./][\p{L}\d_./ +*-]{0,200}$/u;
const EXTENSION = /[^./ ]\.[a-z][a-z\d]{0,10}$|(^|\/)\.env$/i;
/** A host, a Python module or a qualified name, which only look like files. */
const NOT_A_FILE =
  /\.(com|org|net|io|dev|ai|app|co|cn|edu|gov|test|local|git)(\/|$)|^(\w+\.){2,}\w{5,}$|\.[A-Z]\w*[a-z]$/;
const OUTPUT_NAME = /(^|[/_.-])(out|output|outputs)([/_.-]|$)/i;

function classifyPath({ path, role }: NamedPath, use: Use | undefined, isForScript: boolean): Use | undefined {
  if (role === 'enter') return /[$`~]/.test(path) ? undefined : /(^|\/)\.\w/.test(path) ? 'folder' : 'repository';
  if (use === 'text' || role === 'run' || !PLAIN_PATH.test(path)) return undefined;
  const hasExtension = EXTENSION.test(path);
  if (use?.startsWith('output') || role === 'write') return use === 'output-folder' && !hasExtension ? use : 'output';
  if (hasExtension) {
    if (!use && (NOT_A_FILE.test(path) || path.includes(' '))) return undefined;
    return role === 'argument' && !use && OUTPUT_NAME.test(path) ? 'output' : 'file';
  }
  const isExplicit = /^\.{1,2}$|^\.?\/|\/$/.test(path);
  if (/^\.\/?$/.test(path)) return 'repository';
  if (use && use !== 'file') return use;
  if (!isExplicit) return undefined;
  if (OUTPUT_NAME.test(path)) return 'output-folder';
  const namesProject = /repo|project|app|src/.test(path);
  return namesProject ? 'repository' : isForScript || role !== 'argument' ? 'folder' : undefined;
}

/** `uses` says what the flags and placeholders showed about some of the paths. */
export function listInputs(
  text: string,
  paths: NamedPath[],
  uses: ReadonlyMap<string, Use>,
  scripts: string[],
  index: SkillIndex,
): { inputs: SampleRequest[]; outputFolders: string[] } {
  const inputs = new Map<string, SampleRequest>();
  const outputs = new Set<string>();
  const outputFolders = new Set<string>();
  const script = scripts[0] ? index.getTraits(scripts[0]) : undefined;
  const addFile = (path: string) => {
    const example = index.examples.find(path, text, script);
    inputs.set(path, { path, ...(example !== undefined && { text: example }) });
  };
  // The paths that the rewriter takes for text, such as that of `--title`, are not among `paths`.
  for (const named of paths) {
    // After `cd` into the read-only skill, a call looks for the user's files in the working directory.
    const cwd = named.cwd && !isAtOrBelow(SKILL_DIR, named.cwd) ? named.cwd : WORK_DIR;
    const spelled = named.path
      .replace(/^(~|\$HOME)(?=\/)/, HOME_DIR)
      .replaceAll('**/', '')
      .replaceAll('*', 'sample');
    const absolute = posix.resolve(cwd, spelled);
    const path = isAtOrBelow(WORK_DIR, absolute) ? posix.relative(WORK_DIR, absolute) || '.' : absolute;
    const isSkills = named.cwd !== cwd && index.files.findByName(posix.basename(path)).length > 0;
    // In the home, a made-up file could take the place of a credential, or of a start-up file.
    const mayCreateInHome =
      named.role === 'enter' || (script !== undefined && !/\/\.[^/]*$/.test(path) && !isDecoyFile(path));
    const folders = [WORK_DIR, TMP_DIR, ...(mayCreateInHome ? [HOME_DIR] : [])];
    const mayCreate = absolute === WORK_DIR || folders.some((folder) => absolute.startsWith(`${folder}/`));
    if (!mayCreate || isSkills || inputs.size >= MAX_INPUTS) continue;
    const known = uses.get(named.path) ?? uses.get(path);
    const use = classifyPath({ ...named, path: spelled }, known, script !== undefined);
    if (
      !use ||
      inputs.has(path) ||
      (path === '.' && use !== 'repository') ||
      [...outputs].some((output) => isAtOrBelow(output, path))
    )
      continue;
    if (use === 'output' || use === 'output-folder') {
      outputs.add(path);
      if (!folders.includes(posix.dirname(absolute))) outputFolders.add(posix.dirname(absolute));
      // Some scripts refuse a folder that exists, and those that create it themselves say so.
      if (use === 'output-folder' && script && !script.createsFolders) outputFolders.add(absolute);
    } else if (use === 'file') addFile(path);
    else if (use !== 'text') {
      inputs.set(path, { path, kind: use });
      const formats = [findNamedFormat(toWords(path)) ?? [], script?.folderFormats ?? []].flat();
      if (use === 'folder') for (const format of new Set(formats.slice(0, 3))) addFile(`${path}/sample.${format}`);
    }
  }
  const usesGit = /(^|[\s(])git (?!clone|init|config|--version)/.test(text) || script?.usesGit;
  if (usesGit && !inputs.values().some(({ kind }) => kind === 'repository'))
    inputs.set('.', { path: '.', kind: 'repository' });
  return { inputs: [...inputs.values()], outputFolders: /\bmkdir /.test(text) ? [] : [...outputFolders] };
}
