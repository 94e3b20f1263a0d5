/** Follows shell commands to the scripts, modules and package managers that they run, and records what those use. */
import { posix } from 'node:path';
import { findProgram, isShell, toProgramName } from '../../shell/programs.ts';
import { type ManagerCommand, parseManagerCommand } from '../manager-command.ts';
import { findLanguage, type Language, readSource, type SourceFile } from './files.ts';
import { addHints, addJavaScriptImport, addPythonImport, followCode } from './follow-imports.ts';
import { isVendored } from './local-modules.ts';
import { leastSure, type Need, type SourceScan } from './need.ts';
import { findNearest, readPackageJson, readPyproject, readRequirementsFile, readScriptHeader } from './projects.ts';
import { listShellCommands, type ShellCommand, UNKNOWN } from './shell-commands.ts';
import { usesOtherSource } from './specs.ts';
import { findDistributions } from './tables/python.ts';
import { isStandardModule } from './tables/python-standard.ts';
import { type Context, describe, MAX_DEPTH, toUse, type Walk } from './walk.ts';

type Input = Pick<ShellCommand, 'stdin' | 'inputFile'>;

const MAX_LAUNCHER_WORDS = 10;

const asksForHelp = (args: string[]) => args.some((arg) => ['-h', '--help', '--version'].includes(arg));

/** Leaves out the packages that the project has in its own `node_modules`. */
const toSpecs = (ranges: Map<string, string>, manifest: SourceFile) =>
  [...ranges].flatMap(([name, range]) => (isVendored(name, manifest) ? [] : `${name}@${range}`));

function toLanguage(interpreter = ''): Language | undefined {
  if (interpreter === 'python') return 'Python';
  if (/^(?:node|nodejs|bun|tsx|ts-node)$/.test(interpreter)) return 'JavaScript';
  return isShell(interpreter) || interpreter === 'source' || interpreter === '.' ? 'shell' : undefined;
}

export function runFile(
  walk: Walk,
  file: SourceFile,
  language: Language | undefined,
  args: string[],
  context: Context,
): void {
  if (!walk.spend(file.text?.length) || !walk.isFirstVisit('run', file, context.need)) return;
  const text = readSource(file);
  if (!walk.spend(text.length / 10)) return;
  const shebang = /^#! *(?:\S*\/env +(?:-S +)?)?(.*)/.exec(text.slice(0, 500))?.[1]?.trim().split(/\s+/) ?? [];
  const inner = { ...context, source: file, main: file, isHelp: asksForHelp(args), depth: context.depth + 1 };
  const interpreter = toProgramName(shebang[0] ?? '');
  // A shebang line applies only if no interpreter was named, and JavaScript that is called directly runs in Node.
  const usesShebang = interpreter === 'uv' || (context.depth > 0 && /^(?:bun|npx)$/.test(interpreter));
  if (!language && usesShebang) runCommand(walk, shebang, inner);
  const byShebang = interpreter === 'uv' ? 'Python' : toLanguage(interpreter);
  const chosen = language ?? findLanguage(file.path) ?? byShebang;
  if (chosen === 'shell') addHints(walk, text, file);
  if (chosen === 'shell') runShell(walk, text, args, inner);
  else if (chosen) followCode(walk, chosen, text, inner);
  if (chosen === 'Python') addOwnRequirements(walk, file, context.need);
}

/** A command's declarations have the headers of the skill's scripts, but not every requirements file beside one. */
function addOwnRequirements(walk: Walk, script: SourceFile, need: Need): void {
  const list = { files: script.files, path: posix.join(posix.dirname(script.path), 'requirements.txt') };
  if (script.files !== walk.skill) walk.request('pip', readScriptHeader(script), toUse(script, need));
  else if (
    list.files.has(list.path) &&
    walk.isFirstVisit('list', list, need) &&
    walk.spend(4 * readSource(list).length)
  )
    walk.request('pip', readRequirementsFile(list), { need: leastSure(need, 'possible'), file: list.path });
}

export function runShell(walk: Walk, text: string, args: string[], context: Context, stdin?: string): void {
  if (context.depth > MAX_DEPTH || !walk.spend(4 * text.length)) return;
  let { cwd } = context;
  for (const command of listShellCommands(text, args)) {
    const [program, operand = ''] = command.words;
    if (program === 'cd' || program === 'pushd')
      cwd = (operand.startsWith('/') || operand.includes(UNKNOWN) ? operand : posix.join(cwd, operand)).slice(-1000);
    const need = leastSure(context.need, command.isConditional ? 'possible' : 'required');
    const { output } = command;
    if (output) walk.written.set(walk.toWorkPath(walk.toAbsolute(cwd, output.path)), output.text);
    runCommand(walk, command.words, { ...context, need, cwd }, { ...command, stdin: command.stdin ?? stdin });
  }
}

/** Records the project's virtual environment, if `word` is a program in one, its `activate` script, or uv. */
function noteVenv(walk: Walk, word: string, { cwd }: Context): void {
  const { user } = walk.work;
  if (!user.workspace) return;
  const known = word.includes(UNKNOWN) ? `.${word.slice(word.lastIndexOf(UNKNOWN) + 1)}` : word;
  const named = /\/bin\/[^/]+$/.test(known) && walk.toAbsolute(cwd, known, '../..');
  const venv = word === 'uv' ? user.findUp(walk.toAbsolute(cwd), '.venv') : named;
  if (venv && user.isProjectFile(`${venv}/pyvenv.cfg`)) walk.usage.venvs.add(venv);
}

function runCommand(walk: Walk, typed: string[], outer: Context, input: Input = {}): void {
  const context = { ...outer, depth: outer.depth + 1 };
  // A variable in the place of the program, as in `"$PYTHON" a.py`, is taken for the interpreter of what follows.
  const isUnknown = typed[0]?.endsWith(UNKNOWN);
  const words = isUnknown ? typed.with(0, /^-[mc]$/.test(typed[1] ?? '') ? 'python' : 'env') : typed;
  const program = findProgram(words);
  if (context.depth > MAX_DEPTH || !walk.spend(10 * words.length)) return;
  const use = toUse(context.source, context.need);
  // A package manager may come after a launcher such as `sudo`, and before what it runs.
  for (const [index, word] of words.slice(0, Math.min(program?.index ?? 0, MAX_LAUNCHER_WORDS) + 1).entries()) {
    const name = toProgramName(word);
    noteVenv(walk, word, context);
    if (name === 'bun' || name === 'bunx') walk.request('npm', ['bun'], use, 'bun');
    const manager = parseManagerCommand(words.slice(index));
    if (manager) {
      runManager(walk, manager, context, input);
      return;
    }
    if (/^(?:npm|pnpm|yarn|bun)$/.test(name)) runPackageScript(walk, words.slice(index + 1), context);
  }
  if (!program) return;

  const { kind, index, interpreter } = program;
  const [target = '', ...args] = words.slice(index);
  const language = toLanguage(interpreter);
  const options = words.slice(0, index);
  if (language === 'JavaScript' && options.includes('--check')) return;
  for (const [position, option] of language === 'JavaScript' ? options.entries() : [])
    if (/^(?:-r|--require|--import)$/.test(option)) addJavaScriptImport(walk, words[position + 1] ?? '', context);
  const code = kind === 'code' ? target : kind === 'stdin' && !input.inputFile ? input.stdin : undefined;
  if (kind === 'module') runModule(walk, target, args, context);
  else if (code === undefined) {
    const path = kind === 'stdin' ? (input.inputFile ?? '') : target;
    const file = language || path.includes('/') || findLanguage(path) ? walk.findFile(path, context) : undefined;
    if (file) runFile(walk, file, language, args, context);
    if (!file || interpreter) walk.usage.programs.push({ ...use, name: interpreter ?? toProgramName(target) });
  } else if (language && language !== 'shell') {
    // The parser has already listed the commands in `bash -c`.
    runFile(walk, { ...context.source, text: code }, language, args, context);
  }
  // A script may run a command that it is given, as in `with_server.py -- python test.py`.
  const nested = interpreter ? args.findIndex((arg) => arg !== '.' && toLanguage(toProgramName(arg))) : -1;
  if (nested >= 0) runCommand(walk, args.slice(nested), { ...context, need: leastSure(context.need, 'possible') });
}

function runModule(walk: Walk, module: string, args: string[], context: Context): void {
  const path = module.replaceAll('.', '/');
  const file = [`${path}.py`, `${path}/__main__.py`].map((each) => walk.findFile(each, context, true)).find(Boolean);
  const isOwn = file && (module.includes('.') || !(isStandardModule(module) || findDistributions(module)));
  if (isOwn) {
    // With `-m`, the search path starts with the working directory and not with the module's.
    const main = {
      files: file.files,
      path: file.path.slice(0, file.path.lastIndexOf(path)) + posix.basename(file.path),
    };
    followCode(walk, 'Python', readSource(file), { ...context, source: file, main, isHelp: asksForHelp(args) }, true);
  } else if (/^[A-Za-z][\w.]*$/.test(module)) {
    addPythonImport(walk, { name: module, members: [], need: context.need, isAtLoad: true }, context);
  }
  if (module !== 'pytest' && module !== 'unittest') return;
  for (const test of args.filter(findLanguage)) runCommand(walk, ['python', test], context);
}

/** A package manager looks for a project's files in the current folder, and then in those above it. */
function findManifest(walk: Walk, name: string, context: Context): SourceFile | undefined {
  const path = walk.work.user.findUp(walk.toAbsolute(context.cwd), name);
  return path === undefined ? walk.findFile(name, context) : { files: walk.work, path: walk.toWorkPath(path) };
}

/** Whether `npx` finds the program, or a package of its name, in a `node_modules` that is already there. */
function isInstalled(walk: Walk, program: string, context: Context): boolean {
  if (walk.work.user.findUp(walk.toAbsolute(context.cwd), `node_modules/.bin/${program}`)) return true;
  const manifest = findManifest(walk, 'package.json', context);
  return manifest !== undefined && isVendored(program, manifest);
}

function runManager(walk: Walk, command: ManagerCommand, outer: Context, input: Input): void {
  const { ecosystem, action, packages, options } = command;
  const context = command.directory ? { ...outer, cwd: command.directory } : outer;
  const use = toUse(context.source, context.need);
  const [program = '', ...args] = command.command;
  if (!usesOtherSource(options)) {
    const isByProgram = action === 'exec' && packages[0] === program;
    if (!(ecosystem === 'npm' && isByProgram && isInstalled(walk, program, context)))
      walk.request(ecosystem, packages.slice(0, 1), use, isByProgram ? program : undefined);
    walk.request(ecosystem, packages.slice(1), use);
    for (const name of command.requirementFiles) {
      const file = walk.findFile(name, context);
      if (file && walk.spend(4 * readSource(file).length))
        walk.request('pip', file.text?.split('\n') ?? readRequirementsFile(file), toUse(file, use.need));
    }
  }
  if (command.usesProject) addProject(walk, command, context);
  if (action === 'run' && program === '-') runCommand(walk, ['python', '-', ...args], context, input);
  else if (action === 'run' || toLanguage(toProgramName(program))) runCommand(walk, command.command, context, input);
}

function addProject(
  walk: Walk,
  { ecosystem, project, command: [script = ''] }: ManagerCommand,
  context: Context,
): void {
  const name = ecosystem === 'pip' ? 'pyproject.toml' : 'package.json';
  const scriptFile = project === undefined && script.endsWith('.py') ? walk.findFile(script, context) : undefined;
  const file = scriptFile
    ? findNearest(name, scriptFile)
    : findManifest(walk, posix.join(project ?? '', name), context);
  if (!file || !walk.isFirstVisit('project', file, context.need) || !walk.spend(readSource(file).length)) return;
  const specs = ecosystem === 'pip' ? readPyproject(file) : toSpecs(readPackageJson(file).dependencies, file);
  walk.request(ecosystem, specs, toUse(file, context.need));
}

/** Follows `npm run NAME`, which may use any of the project's packages. */
function runPackageScript(walk: Walk, args: string[], context: Context): void {
  const file = findManifest(walk, 'package.json', context);
  if (!file || !walk.spend(readSource(file).length)) return;
  const { scripts, dependencies, devDependencies } = readPackageJson(file);
  const text = scripts.get(args.find((arg) => !/^(?:-|run$|run-script$)/.test(arg)) ?? '');
  if (text === undefined) return;
  const specs = toSpecs(new Map([...devDependencies, ...dependencies]), file);
  walk.request('npm', specs, toUse(file, leastSure(context.need, 'possible')));
  runShell(walk, text, [], { ...context, source: file, cwd: posix.dirname(file.path) });
}

export function addStartedPrograms(walk: Walk, { commands, strings }: SourceScan, context: Context): void {
  for (const words of commands) {
    // `sys.executable` is no literal, so it is missing from the list.
    if (words[0]?.startsWith('-')) runCommand(walk, ['python', ...words], context);
    else if (words.length === 1) runShell(walk, words[0] ?? '', [], context);
    else runCommand(walk, words, context);
  }
  for (const text of new Set(strings.filter(({ length }) => length < 200))) {
    const [name = '', ...rest] = text.split(' ');
    if (!/^(?:\.{0,2}\/)?\w[\w./-]*$/.test(name) || !walk.spend()) continue;
    const script = [name, ...rest].find(findLanguage);
    if (script) runCommand(walk, [`${UNKNOWN}/${script}`], context);
    else walk.usage.programs.push({ name, need: context.need, file: describe(context.source) });
  }
}
