/** Works out which of a run's packages the image and the cache have, and installs the others on request. */
import type { EventLog } from '../../broker/event-log.ts';
import { getErrorCode } from '../../errors.ts';
import type { InstalledPackages } from '../../packages/cache.ts';
import { findDependencies, readSkillDependencies } from '../../packages/dependencies.ts';
import { type Download, listDownloads, listMissing, listSubsets, omitRelated } from '../../packages/downloads.ts';
import { type Ecosystem, type InferredPackage, leastSure } from '../../packages/inference/need.ts';
import type { InstallContext, Installer, PackageSet } from '../../packages/installer.ts';
import { isExactRequest, isInInventory } from '../../packages/inventory.ts';
import type { PreparedRun, RunSpec } from '../backend.ts';
import { formatNames } from './failure/uninstalled-packages.ts';

export interface RunPackages {
  installed: InstalledPackages | undefined;
  /** The declared and inferred packages that the run has to do without. */
  absent: Download[];
}

interface PackagePlan extends Pick<PreparedRun, 'downloads' | 'download'> {
  use(): Promise<RunPackages>;
}

const listNames = (downloads: Download[]) => downloads.map(({ name }) => name);
const isAbsent = ({ isPresent, skipCause }: Download) => !isPresent || skipCause !== undefined;

/** Leaves out what the image has. A version that a command asks for may differ from the image's, so that one stays. */
async function omitPreinstalled(inferred: InferredPackage[], installer: Installer, jobs: InstallContext) {
  if (inferred.length === 0) return [];
  const inventory = await installer.listPreinstalled(jobs);
  return inferred.flatMap((each) => {
    if (!isInInventory(inventory, each)) return each;
    return isExactRequest(each) ? { ...each, need: leastSure(each.need, 'possible') } : [];
  });
}

/** Downloads nothing until `download` is called. */
export async function planPackages(
  spec: RunSpec,
  installer: Installer,
  jobs: InstallContext,
  eventLog: EventLog,
): Promise<PackagePlan> {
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
    const skipped = found?.skipped ?? [];
    for (const { name, cause } of skipped) eventLog.warn(`The inferred package ${name} was skipped: ${cause}`);
    const names = new Set(listNames(subset));
    // The installed packages may have brought the others with them, as pandas brings numpy.
    const isBrought = ({ inferred }: Download) =>
      !!found && !!inferred && !isExactRequest(inferred) && isInInventory(found.inventory, inferred);
    for (const each of all) {
      each.isPresent = names.has(each.name) || isBrought(each);
      each.skipCause = skipped.find(({ name }) => name === each.inferred?.spec)?.cause;
    }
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
    downloads: all.some(isAbsent) ? all : [],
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
      return {
        installed: await current?.use(),
        absent: all.filter(isAbsent),
      };
    },
  };
}
