/** Decides which of a call's packages to download. These functions do no I/O. */
import { SandboxError } from '../errors.ts';
import { type Dependencies, describePackages } from './dependencies.ts';
import type { InferredPackage, Need } from './inference/need.ts';

/** A package as a person is shown it. */
export interface RequestedPackage {
  /** Such as `pip: pillow`. Remembered approvals hold this text. */
  name: string;
  /** Where it comes from, such as `imported by scripts/a.py`. */
  source: string;
  /** The name was only guessed from an import, so a person must see it before it is installed. */
  isGuessed: boolean;
}

export interface Download extends RequestedPackage {
  need: Need;
  /** The sandbox would have it even if nothing were downloaded now. */
  isPresent: boolean;
  /** A run has shown that the call cannot do without it, whatever `need` says. */
  isLacking?: boolean;
  /** Why the install skipped it. It still counts as present, because the same install would skip it again. */
  skipCause?: string;
  /** Undefined for a package that the skill or the policy declares. */
  inferred?: InferredPackage;
}

const MAX_INDIRECT_NAMES = 200;

/** Otherwise a skill could list a harmless package, and fetch a private or a malicious one through its lock file. */
function describeIndirect({ indirect = [] }: Dependencies): string {
  const unnamed = indirect.length - MAX_INDIRECT_NAMES;
  const names = indirect.slice(0, MAX_INDIRECT_NAMES).join(', ') + (unnamed > 0 ? ` and ${unnamed} more` : '');
  return names && `; the skill's lock file or overrides add ${names}`;
}

/** `own` are the skill's own declarations, and `declared` are those and the policy's. */
export function listDownloads(own: Dependencies, declared: Dependencies, inferred: InferredPackage[]): Download[] {
  const bySkill = new Set(describePackages(own));
  const names = describePackages(declared);
  return [
    ...names.map((name, index): Download => {
      // The npm packages come last.
      const note = index === names.length - 1 ? describeIndirect(own) : '';
      const source = `declared by the ${bySkill.has(name) ? 'skill' : 'policy'}${note}`;
      return { name, source, isGuessed: false, need: 'required', isPresent: false };
    }),
    ...inferred.map((each): Download => {
      const { ecosystem, spec, source, isGuessed, need } = each;
      return { name: `${ecosystem}: ${spec}`, source, isGuessed, need, isPresent: false, inferred: each };
    }),
  ];
}

export const omitGuessed = (all: Download[]): Download[] => all.filter(({ inferred }) => !inferred?.isGuessed);
export const omitRelated = (all: Download[]): Download[] => all.filter(({ need }) => need !== 'related');

/**
 * Returns the sets in which a call's packages may be installed, the best first. A call never uses any other install,
 * so one caller's command cannot add a package to another caller's sandbox.
 */
export function listSubsets(all: Download[]): Download[][] {
  const subsets = [
    all,
    omitGuessed(all),
    omitRelated(all),
    omitRelated(omitGuessed(all)),
    all.filter(({ inferred }) => !inferred || inferred.isShared),
    all.filter(({ inferred }) => !inferred),
  ];
  return [...new Map(subsets.map((subset) => [subset.map(({ name }) => name).join('\n'), subset])).values()];
}

/** The packages that the call itself may use, and that the sandbox lacks. */
export const listMissing = (all: Download[]): Download[] =>
  all.filter(({ isPresent, isLacking, need }) => !isPresent && (isLacking || need !== 'related'));

/**
 * Returns what to download. That is the largest set which needs no question, if it has all that the call requires.
 * A question is asked only for a call that would otherwise fail, and then about all of the packages at once.
 */
export function chooseDownloads(all: Download[], needsNoQuestion: (subset: Download[]) => boolean): Download[] {
  const missing = listMissing(all);
  // Until the declared packages are installed, it is not known whether they bring an imported one with them.
  const lacksDeclared = missing.some(({ inferred }) => !inferred);
  const required = missing.filter(
    ({ need, isLacking, inferred }) =>
      isLacking || (need === 'required' && !(lacksDeclared && inferred && !inferred.isRequested)),
  );
  const isEnough = (subset: Download[]) =>
    missing.some((each) => subset.includes(each)) && required.every((each) => subset.includes(each));
  return (
    listSubsets(all).find((subset) => isEnough(subset) && needsNoQuestion(subset)) ?? (required.length > 0 ? all : [])
  );
}

export const describeDownload = ({ name, source, isGuessed }: RequestedPackage): string =>
  `${name} (${source}${isGuessed ? '; the name is a guess, so check that it is the right package' : ''})`;

export const skippedError = ({ name, skipCause }: Download, details?: Record<string, unknown>): SandboxError =>
  new SandboxError(
    'MISSING_DEPENDENCY',
    `The package ${name} could not be installed: ${skipCause}`,
    'Check its name and version. If it lacks something else, such as a compiler, install that and run `sandbox cache clear`, so that the install is tried again.',
    details,
  );

/** Thrown before a run starts, by a runner that only then learns that the sandbox lacks required packages. */
export class PackagesRequiredError extends Error {
  readonly downloads: Download[];

  constructor(downloads: Download[]) {
    super('The sandbox lacks packages that the call requires.');
    this.downloads = downloads;
  }
}
