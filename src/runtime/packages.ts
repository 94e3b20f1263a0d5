/** The pipeline's steps for packages: inferring them, choosing which to download, and saying how to get the rest. */
import { existsSync } from 'node:fs';
import type { PreparedRun, RunSpec } from '../backends/backend.ts';
import type { Result } from '../broker/envelope.ts';
import type { EventLog } from '../broker/event-log.ts';
import { SandboxError } from '../errors.ts';
import { type EntryPoint, HintedError } from '../hints.ts';
import { chooseDownloads, type Download, listMissing } from '../packages/downloads.ts';
import { findInferredPackages } from '../packages/infer-lazily.ts';
import type { InferenceRequest } from '../packages/inference/infer.ts';
import type { InferredPackage } from '../packages/inference/need.ts';
import { KB } from '../units.ts';
import type { ResolvedCall } from './execution.ts';
import type { RuntimeServices } from './services.ts';

/** Longer standard input is data, and not a script. */
const MAX_STDIN_SCRIPT_BYTES = 128 * KB;
const MAX_QUOTED_COMMAND_LENGTH = 300;

export function inferForCall(
  spec: RunSpec,
  { call }: ResolvedCall,
  inputFiles: InferenceRequest['inputFiles'],
): Promise<InferredPackage[]> {
  if (spec.command === undefined) return findInferredPackages({ ...spec, args: call.args });
  const stdin = call.stdin && call.stdin.length <= MAX_STDIN_SCRIPT_BYTES ? String(call.stdin) : undefined;
  return findInferredPackages({ ...spec, args: call.args, stdin, inputFiles });
}

/** Returns the packages to download for this call, once any approval that they need has been given. */
export function selectDownloads(
  { store }: RuntimeServices,
  { call, skill, policy }: ResolvedCall,
  all: Download[],
): Download[] {
  if (all.length === 0 || policy.install === 'deny') return [];
  const isRemembered = ({ name }: Download) => store.approvals.isRemembered(skill.digest, 'install', [name]);
  // A name that a person has approved is no longer a guess.
  const offered = all.map((each) => (each.isGuessed && isRemembered(each) ? { ...each, isGuessed: false } : each));
  const isAllowed = policy.install === 'allow' || call.approve.includes('install');
  return chooseDownloads(offered, (subset) => subset.every(isAllowed ? ({ isGuessed }) => !isGuessed : isRemembered));
}

/** A failed install ends the call only if the call is sure to need one of the packages. */
export async function downloadPackages(
  prepared: Pick<PreparedRun, 'download'>,
  chosen: Download[],
  eventLog: EventLog,
) {
  if (chosen.length === 0) return;
  try {
    await prepared.download(chosen);
  } catch (error) {
    const isRequired = listMissing(chosen).some(({ need }) => need === 'required');
    if (isRequired || !(error instanceof SandboxError) || error.code !== 'MISSING_DEPENDENCY') throw error;
    eventLog.warn(`The call runs without the packages that it may not need. ${error.message}`);
  }
}

const quote = (word: string) => (/^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);

/** Returns a command that needs the same packages as the call's, but none of its files, arguments or input. */
function toEquivalentCommand(downloads: Download[]): string {
  const own = downloads.flatMap(({ inferred }) => (inferred && !inferred.isShared ? inferred : []));
  const commands = own.map(({ ecosystem, spec, isGuessed, modules: [module] }) => {
    if (!isGuessed) return `${ecosystem} install ${quote(spec)}`;
    if (!module) return `npx ${spec}`;
    return ecosystem === 'pip' ? `python3 -c "import ${module}"` : `node -r ${module} -e 0`;
  });
  return commands.join('; ') || 'true';
}

/** `setupArgs` are the flags that select the runtime's policy and folders. */
function formatPrepareCommand({ call, skill }: ResolvedCall, downloads: Download[], setupArgs: string[]): string {
  const { command, args, files, stdin, root, backend, target } = call;
  const isSelfContained = args.length + files.length === 0 && !stdin && !command?.includes('\n');
  const isQuotable = isSelfContained && command !== undefined && command.length <= MAX_QUOTED_COMMAND_LENGTH;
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
    ].map(quote),
  ].join(' ');
}

/** If the run failed for want of packages, gives its error the one command that installs them. */
export function addPrepareHint(
  { setup, runner }: RuntimeServices,
  resolved: ResolvedCall,
  downloads: Download[],
  result: Result,
): Result {
  const { error } = result;
  if (error?.code !== 'MISSING_DEPENDENCY' || !error.details.packages) return result;
  const { policy, state, skills = [] } = setup;
  const { byName, target } = resolved.call;
  const isInCatalog = byName || !existsSync(target);
  const setupArgs = [
    ...(typeof policy === 'string' ? ['--policy', policy] : []),
    ...(state ? ['--state', state] : []),
    ...(isInCatalog ? skills.flatMap((dir) => ['--skills', dir]) : []),
  ];
  const hint = (entryPoint: EntryPoint) => {
    if (entryPoint === 'cli' || entryPoint === 'library') {
      const note = typeof policy === 'object' ? ' Add --policy with a file that holds the same policy.' : '';
      return `To install them, run \`${formatPrepareCommand(resolved, downloads, setupArgs)}\`, and call again.${note}`;
    }
    // A remote caller is not told the host's paths.
    const where = runner.isRemote
      ? "on each worker, with the worker's --state and the server's --policy"
      : "with this server's --policy, --skills and --state";
    return `This call cannot install them. Ask the operator to run \`${formatPrepareCommand(resolved, downloads, [])}\` ${where}, and then repeat the call.`;
  };
  return { ...result, error: new HintedError(error.code, error.message, hint, error.details) };
}
