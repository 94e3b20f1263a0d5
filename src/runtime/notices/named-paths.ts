/** Lists the words of a call that may be paths: in its command, its arguments and its input. */
import type { Invocation } from '../../backends/backend.ts';
import type { Workspace } from '../../broker/workspace/workspace.ts';
import { HARD_LIMITS } from '../../hard-limits.ts';
import { parseJson } from '../../json.ts';
import { roleByName } from '../../shell/path-roles.ts';
import type { NamedPath } from '../../shell/rewrite.ts';
import { UserFiles } from '../../shell/user-files.ts';
import { KB } from '../../units.ts';
import type { ResolvedCall } from '../execution.ts';

/** A larger input is data, and is not searched for paths. */
const MAX_INPUT_BYTES = 256 * KB;
const MAX_PATHS = 500;

/** A word, and the name of the option or the key that it is the value of. */
type NamedValue = [name: string, value: string];

function listArguments(args: string[]): NamedValue[] {
  return args.map((arg, index) => {
    const [prefix = '', name] = /^(?:([\w-]+)=)?@?/.exec(arg) ?? [];
    const previous = args[index - 1] ?? '';
    return [name ?? (/^-[\w-]+$/.test(previous) ? previous : ''), arg.slice(prefix.length)];
  });
}

function listStrings(input: Buffer | undefined): NamedValue[] {
  const strings: NamedValue[] = [];
  const pending: [string, unknown][] = input && input.length <= MAX_INPUT_BYTES ? [['', parseJson(String(input))]] : [];
  for (const [name, value] of pending) {
    // A key is judged as the option of that name: `outputFile` as `--output-file`.
    if (typeof value === 'string')
      strings.push([`--${name.replace(/(?<=[a-z])(?=[A-Z])/g, '-').toLowerCase()}`, value]);
    else if (typeof value === 'object' && value !== null)
      for (const [key, member] of Object.entries(value)) pending.push([Array.isArray(value) ? name : key, member]);
  }
  return strings;
}

export async function listNamedPaths(
  { call: { command }, skill, policy }: ResolvedCall,
  { args, input }: Invocation,
  workspace: Workspace,
): Promise<NamedPath[]> {
  const context = { user: new UserFiles([], workspace), env: policy.env };
  const inCommand = command
    ? (await import('../../shell/rewrite.ts')).rewriteCommand(command, skill, context).paths
    : [];
  const inValues = [...listArguments(args), ...listStrings(input)].flatMap(([name, path]) => {
    const role = roleByName(name.slice(-100));
    return role ? { path, role, cwd: workspace.cwd } : [];
  });
  const mayBePath = ({ path }: NamedPath) => path.length <= HARD_LIMITS.pathBytes && /^\P{Cc}+$/u.test(path);
  return [...inCommand, ...inValues].filter(mayBePath).slice(0, MAX_PATHS);
}
