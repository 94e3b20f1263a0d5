/** Words the hint for a call that failed because its packages are not installed. */
import { existsSync } from 'node:fs';
import { quoteForShell } from '../display-text.ts';
import type { Hint } from '../hints.ts';
import type { Download } from '../packages/downloads.ts';
import type { ResolvedCall } from './execution.ts';
import type { RuntimeServices } from './services.ts';

const MAX_QUOTED_COMMAND_LENGTH = 300;

/** Returns a command that needs the same packages as the call's, but none of its files, arguments or input. */
function toEquivalentCommand(downloads: Download[]): string {
  const own = downloads.flatMap(({ inferred }) => (inferred && !inferred.isShared ? inferred : []));
  const commands = own.map(({ ecosystem, spec, isGuessed, isRequested, modules: [module], programs }) => {
    if (!isGuessed || (isRequested && programs.length === 0)) return `${ecosystem} install ${quoteForShell(spec)}`;
    if (!module) return `npx ${spec}`;
    return ecosystem === 'pip' ? `python3 -c "import ${module}"` : `node -r ${module} -e 0`;
  });
  return commands.join('; ') || 'true';
}

/** `setupArgs` are the flags that select the runtime's policy and folders. */
function formatPrepareCommand({ call, skill, meta }: ResolvedCall, downloads: Download[], setupArgs: string[]): string {
  const { command, args, files, stdin, workspace, root, target } = call;
  // Each backend has its own packages, and a workspace changes which one `auto` chooses.
  const backend = workspace ? meta.backend : call.backend;
  // The call's files and input matter only if they may have added a package to the skill's own.
  const hasOwnPackages = downloads.some(({ inferred }) => inferred && !inferred.isShared);
  const isSelfContained = args.length === 0 && !(hasOwnPackages && (files.length > 0 || stdin || workspace));
  const isQuotable =
    isSelfContained &&
    command !== undefined &&
    command.length <= MAX_QUOTED_COMMAND_LENGTH &&
    !/[`\p{Cc}]/u.test(command);
  // Naming the script keeps the packages of the skill's other scripts out, where they differ.
  const isEntry =
    command === undefined &&
    skill.script &&
    skill.location.folder &&
    !skill.location.script &&
    !root &&
    !/\.(?:md|ya?ml|json)$/i.test(target);
  return [
    'sandbox prepare',
    ...[
      isEntry ? `${target.replace(/\/$/, '')}/${skill.script}` : target,
      ...(root ? ['--root', root] : []),
      ...(command === undefined ? [] : ['--command', isQuotable ? command : toEquivalentCommand(downloads)]),
      ...(backend && backend !== 'auto' ? ['--backend', backend] : []),
      ...setupArgs,
    ].map(quoteForShell),
  ].join(' ');
}

export function createPrepareHint(
  { setup, runner, approver }: RuntimeServices,
  resolved: ResolvedCall,
  downloads: Download[],
): Hint {
  const { policy, state, skills = [] } = setup;
  const { byName, target } = resolved.call;
  const isInCatalog = byName || !existsSync(target);
  const setupArgs = [
    ...(typeof policy === 'string' ? ['--policy', policy] : []),
    ...(state ? ['--state', state] : []),
    ...(isInCatalog ? skills.flatMap((dir) => ['--skills', dir]) : []),
  ];
  const how = downloads.some(({ isGuessed, isPresent }) => isGuessed && !isPresent) ? ' on a terminal' : '';
  return (entryPoint) => {
    const isLocal = entryPoint === 'cli' || entryPoint === 'library';
    // A command exits after its call, and so cannot remember that the call failed.
    if (resolved.policy.install !== 'deny' && entryPoint !== 'cli' && (approver || !isLocal))
      return 'Repeat the call if that is safe. It will then ask for approval to download them.';
    if (isLocal) {
      const note = typeof policy === 'object' ? ' Add --policy with a file that holds the same policy.' : '';
      return `To install them, run \`${formatPrepareCommand(resolved, downloads, setupArgs)}\`${how}, and call again.${note}`;
    }
    // A remote caller is not told the host's paths.
    const where = runner.workers
      ? "on each worker, with the worker's --state and the server's --policy and skill"
      : "with this server's --policy, --skills and --state";
    return `This call cannot install them. Ask the operator to run \`${formatPrepareCommand(resolved, downloads, [])}\`${how} ${where}, and then repeat the call.`;
  };
}
