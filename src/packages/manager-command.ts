/**
 * Reads a command line of pip, uv, pipx, npm, bun, pnpm or yarn: which packages it asks for, and what it then runs. The
 * host prepares those packages, and the programs in `sandboxes/process/managers` answer the same command from them.
 */
import { NPM, type OptionSyntax, type Options, PIP, PIPX, splitArguments, UV, UV_PROJECT } from './manager-options.ts';

type NodeManager = 'npm' | 'bun' | 'pnpm' | 'yarn';

export interface ManagerCommand {
  manager: 'pip' | 'uv' | 'pipx' | NodeManager;
  ecosystem: 'pip' | 'npm';
  /** `run` is `uv run`. `exec` runs a package's own program, as `uvx` and `npx` do. */
  action: 'install' | 'sync' | 'run' | 'exec' | 'venv';
  /** The words that chose the action, such as `pip install`, `tool run` or `ci`. */
  subcommand: string;
  /** Not validated: an entry may be a path or a URL. */
  packages: string[];
  requirementFiles: string[];
  /** Whether it installs what the nearest `package.json` or `pyproject.toml` lists. */
  usesProject: boolean;
  /** The directory that the manager changes to first. */
  directory?: string;
  /** The project's directory, if an option names it. */
  project?: string;
  python?: string;
  /** The program or script that `run` and `exec` start, and its arguments. For `venv`, the directory. */
  command: string[];
  options: Options;
}

type Parsed = Pick<ManagerCommand, 'action' | 'subcommand' | 'options'> & Partial<ManagerCommand>;

const NPM_INSTALL = ['install', 'i', 'add', 'ci', 'clean-install'];

const getAll = (options: Options, ...names: string[]) => names.flatMap((name) => options.get(name) ?? []);
const getLast = (options: Options, ...names: string[]) => getAll(options, ...names).at(-1);

/** Takes the next word of a subcommand. Options may come before it. */
function takeWord(args: string[], syntax: OptionSyntax, before?: Options) {
  const { options, operands } = splitArguments(args, syntax, true, before);
  return { word: operands[0] ?? '', rest: operands.slice(1), options };
}

function parsePipInstall(subcommand: string, args: string[], syntax: OptionSyntax, before: Options): Parsed {
  const { options, operands } = splitArguments(args, syntax, false, before);
  const packages = operands.concat(getAll(options, 'editable'));
  const requirementFiles = getAll(options, 'requirement', 'requirements');
  return { action: 'install', subcommand, options, packages, requirementFiles };
}

function parsePip(args: string[]): Parsed | undefined {
  const { word, rest, options } = takeWord(args, PIP);
  return word === 'install' ? parsePipInstall(word, rest, PIP, options) : undefined;
}

/** uv writes a tool's version as `ruff@0.6` or `ruff@latest`. */
const toRequirement = (tool: string) => tool.replace(/@latest$/, '').replace(/@(?=\d)/, '==');

/** `--with a,b` names two packages, and `--with a>1,<2` or `--with a[x,y]` one. */
function listWithPackages(options: Options): string[] {
  const split = (list: string) => list.match(/(?:\[[^\][]*\]|,(?= ?[<>=!~])|[^,]){1,1000}/g) ?? [];
  return getAll(options, 'with', 'with-editable').flatMap(split);
}

function parseToolRun(subcommand: string, args: string[], syntax: OptionSyntax, before: Options): Parsed | undefined {
  const { word, rest, options } = takeWord(args, syntax, before);
  if (!word) return undefined;
  const from = getLast(options, 'from', 'spec');
  const program = from ? word : word.replace(/[[@<>=!~].*/s, '');
  const own = from ?? (program === 'python' ? undefined : word);
  const packages = (own ? [toRequirement(own)] : []).concat(listWithPackages(options));
  const requirementFiles = getAll(options, 'with-requirements');
  return { action: 'exec', subcommand, options, packages, requirementFiles, command: [program].concat(rest) };
}

function parseToolInstall(subcommand: string, args: string[], syntax: OptionSyntax, before: Options): Parsed {
  const { options, operands } = splitArguments(args, syntax, false, before);
  const tools = options.get('from') ?? operands;
  return {
    action: 'install',
    subcommand,
    options,
    packages: tools.map(toRequirement).concat(listWithPackages(options)),
  };
}

function parseUvRun(args: string[], before: Options): Parsed {
  const { options, operands } = splitArguments(args, UV, true, before);
  return {
    action: 'run',
    subcommand: 'run',
    options,
    packages: listWithPackages(options),
    requirementFiles: getAll(options, 'with-requirements'),
    usesProject: !['no-project', 'no-sync', 'script'].some((name) => options.has(name)),
    command: options.has('module') ? ['python', '-m'].concat(operands) : operands,
  };
}

function parseUv(args: string[]): Parsed | undefined {
  const { word, rest, options } = takeWord(args, UV);
  if (word === 'run') return parseUvRun(rest, options);
  if (word === 'add') return { ...parsePipInstall(word, rest, UV_PROJECT, options), usesProject: true };
  if (word === 'sync' || word === 'venv') {
    const { operands } = splitArguments(rest, UV_PROJECT, false, options);
    const usesProject = word === 'sync' && !options.has('script');
    return { action: word, subcommand: word, options, usesProject, command: operands };
  }
  const second = takeWord(rest, UV, options);
  const subcommand = `${word} ${second.word}`;
  if (subcommand === 'pip install') return parsePipInstall(subcommand, second.rest, UV, options);
  if (subcommand === 'tool run') return parseToolRun(subcommand, second.rest, UV, options);
  if (subcommand === 'tool install') return parseToolInstall(subcommand, second.rest, UV, options);
  if (subcommand !== 'pip sync') return undefined;
  const { operands } = splitArguments(second.rest, UV, false, options);
  return { action: 'install', subcommand, options, requirementFiles: operands };
}

function parsePipx(args: string[]): Parsed | undefined {
  const { word, rest, options } = takeWord(args, PIPX);
  if (word === 'run') return parseToolRun(word, rest, PIPX, options);
  return word === 'install' ? parseToolInstall(word, rest, PIPX, options) : undefined;
}

/** Without `--package`, the command's first word is a package without its version, and stands for that package's program. */
function parseNodeExec(subcommand: string, args: string[], before: Options, stopsAtOperand: boolean): Parsed {
  const { options, operands } = splitArguments(args, NPM, stopsAtOperand, before);
  const [packages, call] = [getAll(options, 'package'), getLast(options, 'call')];
  const parsed: Parsed = { action: 'exec', subcommand, options, packages };
  if (call) return { ...parsed, command: ['sh', '-c', call] };
  const [first] = operands;
  if (packages.length > 0 || !first) return { ...parsed, command: operands };
  return { ...parsed, packages: [first], command: operands.with(0, first.replace(/(?<=.)@.*/s, '')) };
}

function parseNodeManager(manager: NodeManager, args: string[]): Parsed | undefined {
  const { word, rest, options } = takeWord(args, NPM);
  // Only `npm exec` takes its own options after the package too.
  if (manager === 'npm' && (word === 'exec' || word === 'x')) return parseNodeExec(word, rest, options, false);
  if (word === 'x' || word === 'dlx') return parseNodeExec(word, rest, options, true);
  if (!NPM_INSTALL.includes(word)) return undefined;
  const { operands } = splitArguments(rest, NPM, false, options);
  if (getLast(options, 'location') === 'global') options.set('global', ['']);
  return { action: 'install', subcommand: word, options, packages: operands, usesProject: !options.has('global') };
}

function parseByProgram(program: string, args: string[]): [ManagerCommand['manager'], Parsed | undefined] | undefined {
  if (/^pip(3(\.\d+)?)?$/.test(program)) return ['pip', parsePip(args)];
  switch (program) {
    case 'uv':
      return ['uv', parseUv(args)];
    case 'uvx':
      return ['uv', parseToolRun('tool run', args, UV, new Map())];
    case 'pipx':
      return ['pipx', parsePipx(args)];
    case 'npx':
    case 'bunx':
      return [program === 'npx' ? 'npm' : 'bun', parseNodeExec('exec', args, new Map(), true)];
    case 'npm':
    case 'bun':
    case 'pnpm':
    case 'yarn':
      return [program, parseNodeManager(program, args)];
  }
  const moduleAt = /^python(3(\.\d+)?)?$/.test(program) ? args.findIndex((arg) => !/^-[a-ln-zA-Z]$/.test(arg)) : -1;
  const module = args[moduleAt] === '-m' ? args[moduleAt + 1] : undefined;
  return module && /^(pip|pipx|uv)$/.test(module) ? parseByProgram(module, args.slice(moduleAt + 2)) : undefined;
}

/** Returns undefined for another program, for `--help`, and for a subcommand that needs no package, such as `npm test`. */
export function parseManagerCommand(argv: string[]): ManagerCommand | undefined {
  const [path = ''] = argv;
  const [manager, parsed] = parseByProgram(path.slice(path.lastIndexOf('/') + 1), argv.slice(1)) ?? [];
  if (!manager || !parsed || parsed.options.has('help')) return undefined;
  const { options } = parsed;
  const isPython = manager === 'pip' || manager === 'uv' || manager === 'pipx';
  return {
    manager,
    ecosystem: isPython ? 'pip' : 'npm',
    packages: [],
    requirementFiles: [],
    usesProject: false,
    command: [],
    directory: isPython ? getLast(options, 'directory') : getLast(options, 'cwd', 'dir'),
    project: getLast(options, isPython ? 'project' : 'prefix'),
    python: getLast(options, 'python'),
    ...parsed,
  };
}
