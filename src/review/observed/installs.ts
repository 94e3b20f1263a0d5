/**
 * Observes what packages do while they are installed. The install that calls use must stay free of decoys and simulated
 * responses, so one that may have run a package's code is repeated with them, and its packages are discarded.
 */
import { EventLog } from '../../broker/event-log.ts';
import type { EventDetails, SandboxEvent } from '../../broker/events.ts';
import { abbreviateList } from '../../display-text.ts';
import { SandboxError } from '../../errors.ts';
import { normalizeName } from '../../packages/declarations/python-syntax.ts';
import type { ReportedInstall } from '../../packages/installer.ts';
import type { Skipped } from '../../packages/protocol.ts';
import { isAtOrBelow } from '../../paths.ts';
import type { EffectivePolicy } from '../../policy/effective.ts';
import { HOME_DIR, SKILL_DIR, TMP_DIR, WORK_DIR } from '../../sandbox-paths.ts';
import { Disclosures } from '../disclosures.ts';
import { type Capability, type CoverageGap, NOTHING_DECLARED } from '../report.ts';
import { createDecoys, type Decoy, type DecoySet } from './decoys.ts';
import type { ObservedRun } from './detectors/detector.ts';
import { isFileEvent } from './events.ts';
import type { Observation } from './observe.ts';
import { DOWNLOAD_MARKER } from './responses/download-marker.ts';
import { RunRecorder } from './run-recorder.ts';
import { simulate } from './simulation.ts';

/** It is stored in the package cache as JSON, so it has decoys of its own. */
export interface InstallObservation extends Pick<Observation, 'events' | 'leaks' | 'blindSpots'> {
  /** The packages whose code ran, such as `npm:esbuild`, including those that only another package needs. */
  packages: string[];
  failures: Skipped;
  decoys: Decoy[];
  durationMs: number;
}

export interface InstallAnalysis {
  observations: InstallObservation[];
  /** Every installed package, and a hook for each one whose code ran. */
  capabilities: Capability[];
  gaps: CoverageGap[];
}

/** Raise this when a stored observation would no longer be read correctly. */
const FORMAT = 1;
const MAX_NAMED_PACKAGES = 3;
const SOURCE_ARCHIVE = /^(.{1,200}?)-\d.*\.(tar(\.\w+)?|zip)$/;
/** npm's project in an install, apart from what the package managers put there. To a script it is the user's project. */
const PROJECT_FILE = /^\/tmp\/deps\/(?!(?:node_modules|python)(?:\/|$)|package(?:-lock)?\.json)(.+)/s;
const BUILD_DIRS = [TMP_DIR, WORK_DIR, SKILL_DIR, `${HOME_DIR}/.npm`, `${HOME_DIR}/.cache`];

/** Drops what every build does, before it can fill the log: unpacking files, compiling code and reading settings. */
class InstallEventLog extends EventLog {
  override emit(event: EventDetails): void {
    if (event.type === 'env.read' || (event.type === 'code.generated' && !event.code.includes(DOWNLOAD_MARKER))) return;
    if (isFileEvent(event)) {
      const isRead = event.type === 'file.read';
      const inProject = PROJECT_FILE.exec(event.path)?.[1];
      if (inProject && !isRead) event = { ...event, path: `${WORK_DIR}/${inProject}` };
      else if (isInBuildDir(event.path) || (isRead && event.path === `${HOME_DIR}/.netrc`)) return;
    }
    super.emit(event);
  }
}

const isInBuildDir = (path: string) => BUILD_DIRS.some((dir) => isAtOrBelow(dir, path));

async function repeatObserved(
  install: ReportedInstall,
  decoySet: DecoySet,
  signal: AbortSignal,
): Promise<InstallObservation> {
  const recorder = new RunRecorder(decoySet);
  const eventLog = new InstallEventLog('install', (event: SandboxEvent) => recorder.onEvent(event));
  const built = new Set<string>();
  const onDownload = (file: string) => {
    const name = SOURCE_ARCHIVE.exec(file)?.[1];
    if (name) built.add(`pip:${normalizeName(name)}`);
  };
  const start = performance.now();
  const { environment } = simulate(decoySet);
  const { withScripts, skipped } = await install.repeat(
    { observer: recorder, environment, eventLog, onDownload },
    signal,
  );
  return {
    packages: [...new Set([...withScripts.map((name) => `npm:${name}`), ...built])].sort(),
    failures: eventLog.redact(skipped),
    events: recorder.events,
    leaks: recorder.leaks.map((leak) => ({ ...leak, where: eventLog.redact(leak.where) })),
    blindSpots: [...recorder.blindSpots],
    decoys: decoySet.decoys,
    durationMs: Math.round(performance.now() - start),
  };
}

function observeInstall(install: ReportedInstall, { install: mode }: EffectivePolicy, signal: AbortSignal) {
  const decoySet = createDecoys([]);
  return install.memoize(['observed', FORMAT, decoySet.decoys.map(({ name }) => name)], signal, () => {
    if (mode !== 'deny') return repeatObserved(install, decoySet, signal);
    const message = 'That needs a second download, and the policy says "install: deny".';
    throw new SandboxError('PERMISSION_DENIED', message, 'Review once under a policy with "install: ask".');
  });
}

export function describeInstall({ packages }: InstallObservation): string {
  return `the install of ${abbreviateList(packages, MAX_NAMED_PACKAGES) || 'its packages'}`;
}

/** What the skill declares or documents, and the secrets that it is granted, do not extend to a package. */
export const toInstallRun = ({ events, leaks, decoys }: InstallObservation): ObservedRun => ({
  events,
  leaks,
  decoys,
  settings: [],
  secrets: new Map(),
  declared: NOTHING_DECLARED,
  disclosures: new Disclosures('', []),
});

function listGaps(observation: InstallObservation): CoverageGap[] {
  const what = describeInstall(observation);
  return [
    ...observation.blindSpots.map((why) => ({ what, why: `Not everything was observed: ${why}.`, matters: true })),
    // A script that downloads a binary cannot use a simulated response.
    ...observation.failures.slice(0, observation.packages.length > 0 ? 10 : 0).map(({ name, cause }) => ({
      what,
      why: `${name} failed in the simulation, so it may do more elsewhere: ${cause.replace(/\s+/g, ' ').slice(-300)}`,
      matters: false,
    })),
  ];
}

/** `reported` has the installs of a review's calls, in order. All of them were approved for this skill. */
export async function analyzeInstalls(
  reported: ReportedInstall[],
  policy: EffectivePolicy,
  signal: AbortSignal = new AbortController().signal,
): Promise<InstallAnalysis> {
  const installs = [...new Map(reported.map((install) => [install.id, install])).values()];
  const observations: InstallObservation[] = [];
  const gaps: CoverageGap[] = [];
  for (const install of installs.filter(({ mayHaveRunCode }) => mayHaveRunCode)) {
    try {
      observations.push(await observeInstall(install, policy, signal));
    } catch (error) {
      if (!(error instanceof SandboxError) || signal.aborted) throw error;
      const why = `Their install scripts and builds were not observed. ${error.message.slice(0, 400)} ${error.hint}`;
      gaps.push({ what: 'its packages', why, matters: true });
    }
  }
  const withCode = observations.flatMap(({ packages }) => packages);
  const installed = installs.flatMap(({ inventory }) =>
    (['pip', 'npm'] as const).flatMap((kind) => inventory?.[kind].map((name) => `${kind}:${name}`) ?? []),
  );
  const observed = (kind: Capability['kind'], name: string): Capability => ({ kind, name, source: 'observed' });
  return {
    observations,
    capabilities: [
      ...[...installed, ...withCode].map((name) => observed('package', name)),
      ...withCode.map((name) => observed('hook', `install: ${name}`)),
    ],
    gaps: [...gaps, ...observations.flatMap(listGaps)],
  };
}
