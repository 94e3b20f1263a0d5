/**
 * How a server and a worker agree on a call's packages. The server infers them and has them approved, and only the
 * worker knows which of them its image and its cache lack.
 */
import type { PreparedRun, RunSpec } from '../backends/backend.ts';
import type { EventLog } from '../broker/event-log.ts';
import { SandboxError } from '../errors.ts';
import { findDependencies, readSkillDependencies } from '../packages/dependencies.ts';
import { chooseDownloads, type Download, listDownloads, PackagesRequiredError } from '../packages/downloads.ts';
import { leastSure } from '../packages/inference/need.ts';
import { downloadPackages } from '../runtime/packages.ts';

/** The server's side of one call. */
export class RemoteDownloads {
  /** The names that the worker may download. */
  approved: string[] = [];
  readonly #all: Download[];

  constructor({ skill, script, policy, inferred = [] }: RunSpec) {
    const declared = findDependencies(skill, script, policy);
    this.#all = listDownloads(readSkillDependencies(skill, script), declared, inferred);
  }

  /** A worker's image may have an inferred package, so nobody is asked about one until a worker reports that it lacks it. */
  get downloads(): Download[] {
    return this.#all.map((each) => (each.inferred ? { ...each, need: leastSure(each.need, 'possible') } : each));
  }

  /** Turns that report into the error on which the pipeline asks for approval. Returns any other error unchanged. */
  translate(error: unknown): unknown {
    const isReport = error instanceof SandboxError && error.details.needsDownloads === true;
    return isReport
      ? new PackagesRequiredError(this.#all.map((each) => ({ ...each, isLacking: each.need !== 'related' })))
      : error;
  }
}

/** The worker's side. Throws, before anything runs, if the call requires packages that are not in `approved`. */
export async function downloadOnWorker(
  prepared: Pick<PreparedRun, 'downloads' | 'download'>,
  { policy }: RunSpec,
  approved: string[],
  eventLog: EventLog,
): Promise<void> {
  if (policy.install === 'deny') return;
  const isApproved = (subset: Download[]) => subset.every(({ name }) => approved.includes(name));
  const chosen = chooseDownloads(prepared.downloads, isApproved);
  if (isApproved(chosen)) return downloadPackages(prepared, chosen, eventLog);
  const message = 'The worker lacks packages that were not approved. Nothing was run.';
  throw new SandboxError('APPROVAL_REQUIRED', message, 'Repeat the call.', { needsDownloads: true });
}
