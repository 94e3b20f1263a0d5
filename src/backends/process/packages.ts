/** Works out which of a run's packages the image and the cache have, and explains a failure that is due to the rest. */
import type { Broker } from '../../broker/broker.ts';
import type { EventLog } from '../../broker/event-log.ts';
import { getErrorCode, SandboxError } from '../../errors.ts';
import type { InstalledPackages } from '../../packages/cache.ts';
import { findDependencies, readSkillDependencies } from '../../packages/dependencies.ts';
import { type Download, listDownloads, listMissing, listSubsets, omitRelated } from '../../packages/downloads.ts';
import { type Ecosystem, type InferredPackage, leastSure } from '../../packages/inference/need.ts';
import type { InstallContext, Installer, PackageSet } from '../../packages/installer.ts';
import { isExactRequest, isInInventory } from '../../packages/inventory.ts';
import type { PreparedRun, RunOutcome, RunSpec } from '../backend.ts';

export interface RunPackagePlan extends Pick<PreparedRun, 'downloads' | 'download'> {
  use(): Promise<InstalledPackages | undefined>;
  explain(outcome: RunOutcome, broker: Broker): RunOutcome;
}

const MAX_LISTED = 30;

const listNames = (downloads: Download[]) => downloads.map(({ name }) => name);

function formatNames(downloads: Download[]): string {
  const more = downloads.length > MAX_LISTED ? `, and ${downloads.length - MAX_LISTED} more` : '';
  const names = downloads.map(({ name, isGuessed }) => (isGuessed ? `${name} (a guess)` : name));
  return names.slice(0, MAX_LISTED).join(', ') + more;
}

/** Leaves out what the image has. A version that a command asks for may differ from the image's, so that one stays. */
async function omitPreinstalled(inferred: InferredPackage[], installer: Installer, jobs: InstallContext) {
  if (inferred.length === 0) return [];
  const inventory = await installer.listPreinstalled(jobs);
  return inferred.flatMap((each) => {
    if (!isInInventory(inventory, each)) return each;
    return isExactRequest(each) ? { ...each, need: leastSure(each.need, 'possible') } : [];
  });
}

/** Whether the text names the package, or a module or program that it is wanted for. */
function isMentioned({ name, inferred }: Download, words: Set<string>): boolean {
  const [bare = ''] = /(?<=: )@?[\w./-]+/.exec(name) ?? [];
  return [bare, ...(inferred?.modules ?? []), ...(inferred?.programs ?? [])].some((each) =>
    words.has(each.toLowerCase()),
  );
}

/** Replaces the cause of a failed run with one error that names every missing package, if they are to blame. */
function blameMissing(outcome: RunOutcome, { stdout, stderr }: Broker, absent: Download[]): RunOutcome {
  const { exit, likelyCause } = outcome;
  const hasFailed = exit.kind === 'threw' || (exit.kind === 'exited' && exit.exitCode !== 0);
  if (!hasFailed || absent.length === 0 || (likelyCause && likelyCause.code !== 'MISSING_DEPENDENCY')) return outcome;
  const output = [stdout.tail, stderr.tail, exit.kind === 'threw' ? exit.message : ''].join('\n').toLowerCase();
  const complaints = output.split('\n').filter((line) => /install|module|package|missing|not found|require/.test(line));
  const words = new Set(complaints.flatMap((line) => line.match(/@?[\w/-]+(?:\.[\w-]+)*/g) ?? []));
  const missing = absent.filter((each) => each.need !== 'related' || isMentioned(each, words));
  const isToBlame = (each: Download) => {
    // A declared package may provide a module of any name, and a script often needs none of what its skill declares.
    const isSure = each.inferred
      ? each.need === 'required' && !likelyCause
      : /no module named|cannot find (module|package)/.test(output);
    return isSure || isMentioned(each, words);
  };
  if (!missing.some(isToBlame)) return outcome;
  const message = `The call needs packages that are not installed: ${formatNames(missing)}.`;
  const hint = 'Run `sandbox prepare` on the skill, with the same --policy and --command as the call.';
  const details = { ...likelyCause?.details, packages: listNames(missing) };
  return { ...outcome, likelyCause: new SandboxError('MISSING_DEPENDENCY', message, hint, details) };
}

/** Downloads nothing until `download` is called. */
export async function planPackages(
  spec: RunSpec,
  installer: Installer,
  jobs: InstallContext,
  eventLog: EventLog,
): Promise<RunPackagePlan> {
  const { skill, script, policy } = spec;
  const declared = findDependencies(skill, script, policy);
  for (const warning of declared.warnings) eventLog.warn(warning);
  const inferred = await omitPreinstalled(spec.inferred ?? [], installer, jobs);
  const all = listDownloads(readSkillDependencies(skill, script), declared, inferred);

  function resolve(subset: Download[]): Promise<PackageSet | undefined> {
    const list = (ecosystem: Ecosystem) =>
      subset.flatMap(({ inferred }) => (inferred?.ecosystem === ecosystem ? inferred.spec : []));
    return installer.resolve({ ...jobs, declared: { ...declared, inferred: { pip: list('pip'), npm: list('npm') } } });
  }

  let current: PackageSet | undefined;
  /** Returns false if the subset is not installed. A subset with no `set` needs nothing beyond the image. */
  async function adopt(subset: Download[], set: PackageSet | undefined): Promise<boolean> {
    const found = await set?.find();
    if (set && !found) return false;
    for (const warning of found?.warnings ?? []) eventLog.warn(warning);
    const names = new Set(listNames(subset));
    // The installed packages may have brought the others with them, as pandas brings numpy.
    const isBrought = ({ inferred }: Download) =>
      !!found && !!inferred && !isExactRequest(inferred) && isInInventory(found.inventory, inferred);
    for (const each of all) each.isPresent = names.has(each.name) || isBrought(each);
    current = set;
    return true;
  }

  async function install(subset: Download[]): Promise<void> {
    const set = await resolve(subset);
    await set?.install((message) => eventLog.emit({ type: 'install.progress', message }));
    await adopt(subset, set);
  }

  for (const subset of listSubsets(all)) {
    // A subset that needs no install is a last resort, since a later one may be installed and have more.
    const isAdopted = await adopt(subset, await resolve(subset));
    if (isAdopted && (current || subset === all)) break;
  }

  return {
    downloads: all.some(({ isPresent }) => !isPresent) ? all : [],
    async download(chosen) {
      eventLog.emit({ type: 'install.started', packages: listNames(chosen) });
      await install(chosen).catch((error) => {
        // The packages of the skill's other scripts may together exceed an install's limits.
        const own = omitRelated(chosen);
        const isWorthRetrying = listMissing(own).length > 0 && own.length < chosen.length;
        if (!isWorthRetrying || getErrorCode(error) !== 'MISSING_DEPENDENCY') throw error;
        return install(own);
      });
      eventLog.emit({ type: 'install.ended' });
    },
    async use() {
      // The call runs all the same, because it may need less than it seems to.
      const required = listMissing(all).filter(({ need }) => need === 'required');
      if (required.length > 0)
        eventLog.warn(
          `These packages are not installed, as the policy says "install: deny": ${formatNames(required)}. \`sandbox prepare\` installs them.`,
        );
      return current?.use();
    },
    explain: (outcome, broker) =>
      blameMissing(
        outcome,
        broker,
        all.filter(({ isPresent }) => !isPresent),
      ),
  };
}
