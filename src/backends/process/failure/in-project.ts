/** Explains a missing module or program that the user's project has, in a place where the command did not look. */
import { posix } from 'node:path';
import type { Workspace } from '../../../broker/workspace/workspace.ts';
import { SandboxError } from '../../../errors.ts';
import { normalizeName } from '../../../packages/declarations/python-syntax.ts';
import { listVenvContents } from '../../../packages/inference/project-venv.ts';
import { UserFiles } from '../../../shell/user-files.ts';

function findHint(name: string, workspace: Workspace, command: string, otherwise: string): string | undefined {
  const user = new UserFiles([], workspace);
  const { cwd } = user;
  const omitted = ['node_modules', '.venv', 'venv'].find((dir) =>
    [cwd, user.dir].some((each) => workspace.isOmitted(`${each}/${dir}`)),
  );
  if (omitted)
    return `If it is in the project's ${omitted}: the sandbox's copy left that out, and meta.warnings says how to include it. Otherwise: ${otherwise}`;
  if (user.findUp(cwd, `node_modules/.bin/${name}`) && !command.includes(`npx ${name}`))
    return `The project has it. Run it as: npx ${name}`;
  const venv = user.findVenv(cwd);
  if (!venv) return undefined;
  const [top = ''] = name.split('.', 1);
  if (!user.has(`${venv}/bin/${name}`) && !listVenvContents(user, venv).has(normalizeName(top))) return undefined;
  const path = posix.relative(cwd, venv);
  return command.includes(`${path}/bin/`) || /\buv run\b/.test(command)
    ? `The project's ${path} has it, but may not work here, because the sandbox lacks the Python that it was made with. For the native backend, add that Python's folder (above \`home\` in pyvenv.cfg) to native.mounts in the policy.`
    : `The project's ${path} has it. Run a command that starts with: source ${path}/bin/activate &&`;
}

/** `missing` is the error for one module or program. Its advice to install a package would be a detour. */
export function preferProjectCopy(missing: SandboxError, workspace: Workspace | undefined, command = ''): SandboxError {
  const name = missing.details.missing;
  const hint = workspace && typeof name === 'string' && findHint(name, workspace, command, missing.hint);
  return hint ? new SandboxError(missing.code, missing.message, hint, missing.details) : missing;
}
