/** Follows a script or a command through all the code that it reaches, and collects what that code uses. */
import { hash } from 'node:crypto';
import { isBuiltin } from 'node:module';
import { posix } from 'node:path';
import { SKILL_DIR, WORK_DIR } from '../../sandbox-paths.ts';
import { findProgram, isShell, toProgramName } from '../../shell/programs.ts';
import { MB } from '../../units.ts';
import { isPackageName } from '../declarations/npm-specs.ts';
import { type ManagerCommand, parseManagerCommand } from '../manager-command.ts';
import { FileSet, findLanguage, type Language, readSource, type SourceFile } from './files.ts';
import { findInstallLines, type NamedPackage } from './install-lines.ts';
import { scanJavaScript } from './javascript-imports.ts';
import { findJavaScriptFile, findPythonModule, isVendored } from './local-modules.ts';
import { type Ecosystem, isSurer, leastSure, type Need, type SourceImport, type SourceScan } from './need.ts';
import { findNearest, readPackageJson, readPyproject, readRequirementsFile, readScriptHeader } from './projects.ts';
import { scanPython } from './python-imports.ts';
import { listShellCommands, type ShellCommand, UNKNOWN } from './shell-commands.ts';
import { type PackageSpec, parseSpec, usesOtherSource } from './specs.ts';
import { findDistributions, IMPLICIT_IMPORTS } from './tables/python.ts';
import { isProvidedElsewhere, isStandardModule } from './tables/python-standard.ts';

interface Use {
  need: Need;
  /** The path of a file, or `the command`. */
  file: string;
}

export interface Usage {
  /** The imports that are neither standard nor local. `module` is a dotted Python name, or an npm package. */
  imports: (Use & { ecosystem: Ecosystem; module: string; isImplicit?: boolean })[];
  /** The packages that a command or a package list asks for. `program` is set if the name may only be a program's. */
  requests: (Use & PackageSpec & { program?: string })[];
  /** The programs that commands start, and the words in scripts that may be such programs. */
  programs: (Use & { name: string })[];
  /** The install commands in scripts' messages, which tell what provides an import. */
  hints: NamedPackage[];
  computedImports: Set<Ecosystem>;
}

interface Context {
  need: Need;
  /** The code that is being read. */
  source: SourceFile;
  /** The script that its interpreter was started with. */
  main: SourceFile;
  /** That script was only asked for its help text. */
  isHelp: boolean;
  /** The directory that a `cd` named, as it was written. */
  cwd: string;
  depth: number;
}

type Input = Pick<ShellCommand, 'stdin' | 'inputFile'>;

/** The text that one call may have scanned. Each file, command and import also counts, as `STEP_COST`. */
const MAX_COST = 4 * MB;
const STEP_COST = 200;
const MAX_DEPTH = 50;
const MAX_LAUNCHER_WORDS = 10;
const COMMAND = 'the command';

const asksForHelp = (args: string[]) => args.some((arg) => ['-h', '--help', '--version'].includes(arg));
const toWorkPath = (path: string) =>
  posix.join('.', path.startsWith(`${WORK_DIR}/`) ? path.slice(WORK_DIR.length) : path);

function toLanguage(interpreter = ''): Language | undefined {
  if (interpreter === 'python') return 'Python';
  if (/^(?:node|nodejs|bun|tsx|ts-node)$/.test(interpreter)) return 'JavaScript';
  return isShell(interpreter) || interpreter === 'source' || interpreter === '.' ? 'shell' : undefined;
}

const describe = ({ path }: SourceFile) => (path === '-' ? COMMAND : path);

export class UsageCollector {
  readonly usage: Usage = { imports: [], requests: [], programs: [], hints: [], computedImports: new Set() };
  readonly #skill: FileSet;
  readonly #work: FileSet;
  /** The files that the command writes, such as with `cat > a.py <<EOF`. */
  readonly #written = new Map<string, string>();
  readonly #visited = new Map<string, Need>();
  readonly #implicit: (Use & { library: string; module: string })[] = [];
  #budget = MAX_COST;

  constructor(skill: FileSet, work: FileSet = new FileSet(new Map())) {
    this.#skill = skill;
    this.#work = work;
  }

  addScript(path: string, args: string[]): void {
    const source = { files: this.#skill, path };
    this.#runFile(source, undefined, args, this.#start(source));
  }

  addCommand(text: string, args: string[], stdin: string | undefined): void {
    const source = { files: this.#work, path: '-', text };
    this.#runShell(text, args, this.#start(source), stdin);
  }

  finish(): Usage {
    const libraries = new Set(this.usage.imports.map(({ module }) => module.split('.', 1)[0]));
    for (const { library, ...use } of this.#implicit)
      if (libraries.has(library)) this.usage.imports.push({ ...use, ecosystem: 'pip', isImplicit: true });
    return this.usage;
  }

  #start = (source: SourceFile): Context => ({
    need: 'required',
    source,
    main: source,
    isHelp: false,
    cwd: '',
    depth: 0,
  });

  /** Returns false once the budget is used up, after which nothing more is found. */
  #spend(cost = 0): boolean {
    this.#budget -= cost + STEP_COST;
    return this.#budget > 0;
  }

  /** Whether this work is new, or was done before under a weaker need. */
  #isFirstVisit(kind: string, { files, path, text }: SourceFile, need: Need): boolean {
    const key = `${kind} ${files === this.#skill} ${path} ${text && hash('sha1', text)}`;
    const before = this.#visited.get(key);
    if (before && !isSurer(need, before)) return false;
    this.#visited.set(key, need);
    return true;
  }

  /** Finds the file that a word names. What precedes an unknown expansion, such as `$(dirname "$0")`, is ignored. */
  #findFile(word: string, { source, cwd }: Context): SourceFile | undefined {
    const whole = word.startsWith('/') || word.includes(UNKNOWN) ? word : posix.join(cwd, word);
    const known = posix.normalize(`./${whole.slice(whole.lastIndexOf(UNKNOWN) + 1).slice(-1000)}`);
    const inSkill = whole.startsWith(`${SKILL_DIR}/`) && posix.relative(SKILL_DIR, whole);
    if (inSkill) return this.#skill.has(inSkill) ? { files: this.#skill, path: inSkill } : undefined;
    const inWork = toWorkPath(whole.includes(UNKNOWN) ? known : whole);
    const text = this.#written.get(inWork);
    if (text !== undefined) return { files: this.#work, path: inWork, text };
    const beside = posix.join(posix.dirname(source.path), known);
    if (whole.includes(UNKNOWN) && source.files.has(beside)) return { files: source.files, path: beside };
    if (!this.#skill.has(known) && this.#work.has(inWork)) return { files: this.#work, path: inWork };
    const path = this.#skill.findByEnding(known.replace(/^(?:\.\.\/)+/, ''));
    return path === undefined ? undefined : { files: this.#skill, path };
  }

  #request(ecosystem: Ecosystem, specs: string[], use: Use, program?: string): void {
    for (const spec of specs) {
      const parsed = this.#spend() && parseSpec(ecosystem, spec);
      if (parsed) this.usage.requests.push({ ...parsed, ...use, program });
    }
  }

  #runFile(file: SourceFile, language: Language | undefined, args: string[], context: Context): void {
    if (!this.#spend(file.text?.length) || !this.#isFirstVisit('run', file, context.need)) return;
    const text = readSource(file);
    if (!this.#spend(text.length / 10)) return;
    const shebang = /^#! *(?:\S*\/env +(?:-S +)?)?(.*)/.exec(text.slice(0, 500))?.[1]?.trim().split(/\s+/) ?? [];
    const inner = { ...context, source: file, main: file, isHelp: asksForHelp(args), depth: context.depth + 1 };
    const interpreter = toProgramName(shebang[0] ?? '');
    // The shebang line applies only if no interpreter was named.
    if (!language && /^(?:uv|bun|npx)$/.test(interpreter)) this.#runCommand(shebang, inner);
    const byShebang = interpreter === 'uv' ? 'Python' : toLanguage(interpreter);
    const chosen = language ?? findLanguage(file.path) ?? byShebang;
    if (chosen === 'shell') this.#runShell(text, args, inner);
    else if (chosen) this.#scan(chosen, text, inner);
    // The headers of the skill's own scripts are among its declarations.
    if (chosen === 'Python' && file.files !== this.#skill)
      this.#request('pip', readScriptHeader(file), { need: context.need, file: describe(file) });
  }

  #runShell(text: string, args: string[], context: Context, stdin?: string): void {
    if (context.depth > MAX_DEPTH || !this.#spend(4 * text.length)) return;
    let { cwd } = context;
    for (const command of listShellCommands(text, args)) {
      const [program, operand = ''] = command.words;
      if (program === 'cd' || program === 'pushd')
        cwd = (operand.startsWith('/') || operand.includes(UNKNOWN) ? operand : posix.join(cwd, operand)).slice(-1000);
      const need = leastSure(context.need, command.isConditional ? 'possible' : 'required');
      const { output } = command;
      if (output) this.#written.set(toWorkPath(posix.resolve(WORK_DIR, cwd, output.path)), output.text);
      this.#runCommand(command.words, { ...context, need, cwd }, { ...command, stdin: command.stdin ?? stdin });
    }
  }

  #runCommand(typed: string[], outer: Context, input: Input = {}): void {
    const context = { ...outer, depth: outer.depth + 1 };
    // A variable in the place of the program, as in `"$PYTHON" a.py`, is taken for the interpreter of what follows.
    const isUnknown = typed[0]?.endsWith(UNKNOWN);
    const words = isUnknown ? typed.with(0, /^-[mc]$/.test(typed[1] ?? '') ? 'python' : 'env') : typed;
    const program = findProgram(words);
    if (context.depth > MAX_DEPTH || !this.#spend(10 * words.length)) return;
    const use = { need: context.need, file: describe(context.source) };
    // A package manager may come after a launcher such as `sudo`, and before what it runs.
    for (const [index, word] of words.slice(0, Math.min(program?.index ?? 0, MAX_LAUNCHER_WORDS) + 1).entries()) {
      const name = toProgramName(word);
      if (name === 'bun' || name === 'bunx') this.#request('npm', ['bun'], use, 'bun');
      const manager = parseManagerCommand(words.slice(index));
      if (manager) {
        this.#runManager(manager, context, input);
        return;
      }
      if (/^(?:npm|pnpm|yarn|bun)$/.test(name)) this.#runPackageScript(words.slice(index + 1), context);
    }
    if (!program) return;

    const { kind, index, interpreter } = program;
    const [target = '', ...args] = words.slice(index);
    const language = toLanguage(interpreter);
    const options = words.slice(0, index);
    if (language === 'JavaScript' && options.includes('--check')) return;
    for (const [position, option] of language === 'JavaScript' ? options.entries() : [])
      if (/^(?:-r|--require|--import)$/.test(option)) this.#addJavaScriptImport(words[position + 1] ?? '', context);
    const code = kind === 'code' ? target : kind === 'stdin' && !input.inputFile ? input.stdin : undefined;
    if (kind === 'module') this.#runModule(target, args, context);
    else if (code === undefined) {
      const path = kind === 'stdin' ? (input.inputFile ?? '') : target;
      const file = language || path.includes('/') || findLanguage(path) ? this.#findFile(path, context) : undefined;
      if (file) this.#runFile(file, language, args, context);
      if (!file || interpreter) this.usage.programs.push({ ...use, name: interpreter ?? toProgramName(target) });
    } else if (language && language !== 'shell') {
      // The parser has already listed the commands in `bash -c`.
      this.#runFile({ ...context.source, text: code }, language, args, context);
    }
    // A script may run a command that it is given, as in `with_server.py -- python test.py`.
    const nested = interpreter ? args.findIndex((arg) => arg !== '.' && toLanguage(toProgramName(arg))) : -1;
    if (nested >= 0) this.#runCommand(args.slice(nested), { ...context, need: leastSure(context.need, 'possible') });
  }

  #runModule(module: string, args: string[], context: Context): void {
    const path = module.replaceAll('.', '/');
    const file = [`${path}.py`, `${path}/__main__.py`].map((each) => this.#findFile(each, context)).find(Boolean);
    const isOwn = file && (module.includes('.') || !(isStandardModule(module) || findDistributions(module)));
    if (isOwn) {
      // With `-m`, the search path starts with the working directory and not with the module's.
      const main = {
        files: file.files,
        path: file.path.slice(0, file.path.lastIndexOf(path)) + posix.basename(file.path),
      };
      this.#scan('Python', readSource(file), { ...context, source: file, main, isHelp: asksForHelp(args) }, true);
    } else if (/^[A-Za-z][\w.]*$/.test(module)) {
      this.#addPythonImport({ name: module, members: [], need: context.need, isAtLoad: true }, context);
    }
    if (module !== 'pytest' && module !== 'unittest') return;
    for (const test of args.filter(findLanguage)) this.#runCommand(['python', test], context);
  }

  #runManager(command: ManagerCommand, outer: Context, input: Input): void {
    const { ecosystem, action, packages, options } = command;
    const context = command.directory ? { ...outer, cwd: command.directory } : outer;
    const use = { need: context.need, file: describe(context.source) };
    const [program = '', ...args] = command.command;
    if (!usesOtherSource(options)) {
      const isByProgram = action === 'exec' && packages[0] === program;
      this.#request(ecosystem, packages.slice(0, 1), use, isByProgram ? program : undefined);
      this.#request(ecosystem, packages.slice(1), use);
      for (const name of command.requirementFiles) {
        const file = this.#findFile(name, context);
        if (file && this.#spend(4 * readSource(file).length))
          this.#request('pip', file.text?.split('\n') ?? readRequirementsFile(file), { ...use, file: file.path });
      }
    }
    if (command.usesProject) this.#addProject(command, context);
    if (action === 'run' && program === '-') this.#runCommand(['python', '-', ...args], context, input);
    else if (action === 'run' || toLanguage(toProgramName(program))) this.#runCommand(command.command, context, input);
  }

  #addProject({ ecosystem, project, command: [script = ''] }: ManagerCommand, context: Context): void {
    const name = ecosystem === 'pip' ? 'pyproject.toml' : 'package.json';
    const scriptFile = project === undefined && script.endsWith('.py') ? this.#findFile(script, context) : undefined;
    const file = scriptFile ? findNearest(name, scriptFile) : this.#findFile(posix.join(project ?? '', name), context);
    if (!file || !this.#isFirstVisit('project', file, context.need) || !this.#spend(readSource(file).length)) return;
    const specs = ecosystem === 'pip' ? readPyproject(file) : toSpecs(readPackageJson(file).dependencies);
    this.#request(ecosystem, specs, { need: context.need, file: file.path });
  }

  /** Follows `npm run NAME`, which may use any of the project's packages. */
  #runPackageScript(args: string[], context: Context): void {
    const file = this.#findFile('package.json', context);
    if (!file || !this.#spend(readSource(file).length)) return;
    const { scripts, dependencies, devDependencies } = readPackageJson(file);
    const text = scripts.get(args.find((arg) => !/^(?:-|run$|run-script$)/.test(arg)) ?? '');
    if (text === undefined) return;
    const specs = toSpecs(new Map([...devDependencies, ...dependencies]));
    this.#request('npm', specs, { need: context.need, file: file.path });
    this.#runShell(text, [], { ...context, source: file, cwd: posix.dirname(file.path) });
  }

  #scan(language: Language, text: string, context: Context, isMain = context.source === context.main): void {
    if (context.depth > MAX_DEPTH || !this.#spend(text.length)) return;
    const [isPython, file] = [language === 'Python', describe(context.source)];
    const scan = isPython ? scanPython(text, isMain) : scanJavaScript(text);
    const possibly = { ...context, need: leastSure(context.need, 'possible'), depth: context.depth + 1 };
    for (const found of scan.imports) {
      if (!this.#spend((STEP_COST / 4) * found.members.length)) return;
      const need = leastSure(context.isHelp && !found.isAtLoad ? possibly.need : context.need, found.need);
      if (isPython) this.#addPythonImport(found, { ...possibly, need });
      else this.#addJavaScriptImport(found.name, { ...possibly, need });
    }
    if (scan.hasComputedImport) this.usage.computedImports.add(isPython ? 'pip' : 'npm');
    this.usage.hints = this.usage.hints.concat(findInstallLines(text, file, this.#skill).slice(0, 20));
    for (const [library, pattern, module] of isPython ? IMPLICIT_IMPORTS : [])
      if (pattern.test(text)) this.#implicit.push({ library, module, need: possibly.need, file });
    this.#addStartedPrograms(scan, possibly);
  }

  #addStartedPrograms({ commands, strings }: SourceScan, context: Context): void {
    for (const words of commands) {
      // `sys.executable` is no literal, so it is missing from the list.
      if (words[0]?.startsWith('-')) this.#runCommand(['python', ...words], context);
      else if (words.length === 1) this.#runShell(words[0] ?? '', [], context);
      else this.#runCommand(words, context);
    }
    for (const text of new Set(strings.filter(({ length }) => length < 200))) {
      const [name = '', ...rest] = text.split(' ');
      if (!/^(?:\.{0,2}\/)?\w[\w./-]*$/.test(name) || !this.#spend()) continue;
      const script = [name, ...rest].find(findLanguage);
      if (script) this.#runCommand([`${UNKNOWN}/${script}`], context);
      else this.usage.programs.push({ name, need: context.need, file: describe(context.source) });
    }
  }

  #follow(language: Language, file: SourceFile, context: Context): void {
    if (this.#spend(file.text?.length) && this.#isFirstVisit('import', file, context.need))
      this.#scan(language, readSource(file), { ...context, source: file }, false);
  }

  #addPythonImport(found: SourceImport, context: Context): void {
    const { name, members } = found;
    const isStandard = isStandardModule(name);
    const text = this.#written.get(posix.join(posix.dirname(context.main.path), `${name}.py`));
    const written = text !== undefined && { files: [{ files: this.#work, path: `${name}.py`, text }], isCertain: true };
    const local = written || findPythonModule(found, context.source, context.main, this.#skill);
    if (isStandard && !local?.isCertain) return;
    // In `from google import genai`, the member is the package.
    const modules =
      /^(?:google|azure)\b/.test(name) && members.length > 0 ? members.map((each) => `${name}.${each}`) : [name];
    const isPackage = !local || (!local.isCertain && modules.some(findDistributions));
    // If both a local module and a well-known package have the name, either may be meant.
    const need = leastSure(context.need, local && isPackage ? 'possible' : 'required');
    for (const file of local?.files ?? []) this.#follow('Python', file, { ...context, need });
    if (!isPackage || isProvidedElsewhere(name)) return;
    for (const module of modules)
      this.usage.imports.push({ ecosystem: 'pip', module, need, file: describe(context.source) });
  }

  #addJavaScriptImport(specifier: string, context: Context): void {
    const { source, need } = context;
    if (/^[./]/.test(specifier)) {
      const file = findJavaScriptFile(specifier, source) ?? this.#findFile(specifier, context);
      if (file && findLanguage(file.path) === 'JavaScript') this.#follow('JavaScript', file, context);
      return;
    }
    const name = specifier.split('/', specifier.startsWith('@') ? 2 : 1).join('/');
    if (!isPackageName(name) || isBuiltin(name) || name === 'bun' || isVendored(name, source)) return;
    const manifest = findNearest('package.json', source);
    const listed = manifest && this.#spend(readSource(manifest).length) ? readPackageJson(manifest) : undefined;
    const range = listed?.dependencies.get(name) ?? listed?.devDependencies.get(name);
    if (manifest && range !== undefined) this.#request('npm', [`${name}@${range}`], { need, file: manifest.path });
    else this.usage.imports.push({ ecosystem: 'npm', module: name, need, file: describe(source) });
  }
}

const toSpecs = (ranges: Map<string, string>) => Array.from(ranges, ([name, range]) => `${name}@${range}`);
