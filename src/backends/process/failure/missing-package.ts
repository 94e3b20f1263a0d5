/** Explains a failed import in Python or Node: the module may be in a package, in the skill, or part of the system. */
import { SandboxError } from '../../../errors.ts';
import { type Hint, HintedError, howToIncludeFolder } from '../../../hints.ts';
import { findDistributions } from '../../../packages/inference/tables/python.ts';
import { SKILL_DIR } from '../../../sandbox-paths.ts';
import type { RunSpec } from '../../backend.ts';
import type { DriverWording } from '../driver.ts';

const PYTHON_PATTERNS = [
  /No module named '?([\w.-]{1,100}).*$/,
  // A library or a wrapper script caught the error and raised its own.
  /^ModuleNotFoundError: No module named '([\w.-]{1,100})(?=[\s\S]*\n(?:ImportError|subprocess\.CalledProcessError): .*$)/m,
];
const NODE_PATTERN = /Cannot find (?:module|package) '((?:@[\w.-]{1,100}\/)?\w[\w.-]{0,100})[/']/;

/** No package from a registry provides these. */
const OTHER_SYSTEM = /^(winreg|msvcrt|winsound|win32\w*|pythoncom|AppKit|Foundation|Quartz|objc)$/;
const OPTIONAL_IN_PYTHON = /^(_?tkinter|ensurepip|_(bz2|ctypes|curses|lzma|sqlite3|ssl))$/;

const missingError = (name: string, message: string, hint: Hint) =>
  new HintedError('MISSING_DEPENDENCY', message, hint, { missing: name });

export function describeHowToAdd(kind: 'pip' | 'npm', name: string, { policy }: RunSpec): string {
  const add = `add "dependencies: {${kind}: [${name}]}" to the skill's rule in the policy`;
  return policy.install === 'deny' ? `${add}, and run \`sandbox prepare\` on the skill with the same --policy` : add;
}

function suggestPackage(kind: 'pip' | 'npm', name: string, spec: RunSpec): Hint {
  const file = kind === 'pip' ? 'requirements.txt' : 'package.json';
  const advice = `the package that has it in the skill's ${file}, or ${describeHowToAdd(kind, name, spec)}.`;
  return (entryPoint) =>
    kind === 'pip' && spec.skill.location.folder === undefined
      ? `The script was loaded alone. If the module is a file beside it, ${howToIncludeFolder(entryPoint)}. Otherwise list ${advice}`
      : `List ${advice}`;
}

/** Returns the folder of the skill from which `name` could be imported: "" for the top, or a path with a final slash. */
function findImportRoot(name: string, { skill }: RunSpec): string | undefined {
  const pattern = new RegExp(`^((?:[\\w.-]{1,50}/){0,8}?)${RegExp.escape(name.replaceAll('.', '/'))}(?:/[^/]+)?\\.py$`);
  for (const path of skill.snapshot.files.keys()) {
    const root = pattern.exec(path)?.[1];
    if (root !== undefined) return root;
  }
  return undefined;
}

function explainPythonModule(name: string, spec: RunSpec, { sandbox }: DriverWording): SandboxError {
  const [top = name] = name.split('.');
  const root = findImportRoot(name, spec);
  if (root !== undefined) {
    const folder = `${SKILL_DIR}/${root}`.slice(0, -1);
    const message = `The Python module ${name} is in the skill's folder ${folder}, where the script does not look for it.`;
    return new SandboxError(
      'SKILL_ERROR',
      message,
      `Run it as a command that starts with PYTHONPATH=${folder}:$PYTHONPATH`,
    );
  }
  if (top !== name && findImportRoot(top, spec) !== undefined) {
    const message = `The skill's own package ${top} has no module ${name}.`;
    return new SandboxError(
      'SKILL_ERROR',
      message,
      'The skill is incomplete, or its import is wrong. No package would help.',
    );
  }
  const message = `The Python module ${name} is not in the ${sandbox}.`;
  if (OTHER_SYSTEM.test(top))
    return missingError(name, message, () => 'It exists only on Windows or macOS, and every sandbox runs Linux.');
  if (OPTIONAL_IN_PYTHON.test(top))
    return missingError(
      name,
      message,
      () =>
        'It is an optional part of Python itself, which pip cannot install. Debian has python3-tk and python3-venv.',
    );
  // Python names a submodule only if it has found the package.
  const note = top === name ? '' : ' Its package is, perhaps in another version or without an optional part.';
  // A module's name is often not its package's, and may belong to a stranger's.
  const distribution = findDistributions(name)?.distributions[0] ?? 'NAME';
  return missingError(name, message + note, suggestPackage('pip', distribution, spec));
}

export function explainMissingPackage(
  lastError: string,
  spec: RunSpec,
  wording: DriverWording,
): SandboxError | undefined {
  const pythonModule = PYTHON_PATTERNS.map((pattern) => pattern.exec(lastError)?.[1]).find(Boolean);
  if (pythonModule) return explainPythonModule(pythonModule, spec, wording);
  const name = NODE_PATTERN.exec(lastError)?.[1];
  if (!name) return undefined;
  return missingError(
    name,
    `The package ${name} is not in the ${wording.sandbox}.`,
    suggestPackage('npm', 'NAME', spec),
  );
}
