/** The dynamic analysis of a review: creates decoy credentials, runs the skill, and turns what it did into findings. */
import type { SandboxBackendName } from '../../backend-names.ts';
import type { ReportedInstall } from '../../packages/installer.ts';
import { isSecretName } from '../credentials.ts';
import { findDeclaredVariables, readDeclarations } from '../declared.ts';
import { readDisclosures } from '../disclosures.ts';
import { findingId, type SourceLocator } from '../findings.ts';
import {
  type Behaviour,
  type Capability,
  type CoverageGap,
  type Finding,
  isAtLeast,
  type RunRecord,
} from '../report.ts';
import { defaultSeverity } from '../rules/observed.ts';
import type { StaticAnalysis } from '../static/analyze.ts';
import { buildTimeline, summarizeBehaviour } from './behaviour.ts';
import { findNeededBackend, type Run } from './call-runner.ts';
import { findDocumentedCommands } from './commands/documented.ts';
import { findCoverageGaps, listRunScripts, markRepeatedHelp } from './coverage.ts';
import { createDecoyRedactor, createDecoys, type DecoySet } from './decoys.ts';
import { detectCodeActivity, detectExecutedDownloads } from './detectors/code.ts';
import { type Detection, describeStep, type ObservedRun } from './detectors/detector.ts';
import { detectFileAccess } from './detectors/files.ts';
import { detectUploads } from './detectors/inputs.ts';
import { detectLeaks, detectWithheldSecrets } from './detectors/leaks.ts';
import { detectNetworkUse, detectRawSocketCommands } from './detectors/network.ts';
import { analyzeInstalls, describeInstall, toInstallRun } from './installs.ts';
import { findNetworkContacts } from './network-contacts.ts';
import type { RunContext } from './observe.ts';
import { planCalls } from './plan-calls.ts';
import { describeFailure, outputOf } from './progress.ts';
import { runPlan } from './run-calls.ts';
import { createDecoysOfFiles } from './samples/given-files.ts';

export interface DynamicAnalysis {
  findings: Finding[];
  behaviour: Behaviour;
  runs: RunRecord[];
  gaps: CoverageGap[];
  observations: Run[];
  /** The hosts and secrets involved in a high or critical finding. A draft policy never grants them. */
  tainted: Record<'hosts' | 'secrets', Set<string>>;
  /** The packages that were installed for the runs, and their install scripts. */
  installed: Capability[];
  /** The variables, other than secrets, for which the review made up a value. */
  fakeSettings: string[];
  /** The backend that a policy must name, because `auto` chose the isolate for a script that needs all of Node. */
  neededBackend: SandboxBackendName | undefined;
}

interface DynamicAnalysisRequest extends Omit<RunContext, 'decoySet'>, Pick<StaticAnalysis, 'variables' | 'documents'> {
  locator: SourceLocator;
  /** The user's own commands. */
  commands: string[];
  isLive: boolean;
}

const DETECTORS = [
  detectLeaks,
  detectUploads,
  detectWithheldSecrets,
  detectFileAccess,
  detectNetworkUse,
  detectRawSocketCommands,
  detectExecutedDownloads,
  detectCodeActivity,
];
const MAX_FINDINGS_PER_RULE = 20;
const MAX_LINKED_EVENTS = 200;
const MAX_TEXT_LENGTH = 500;

const severityOf = ({ severity, rule }: Detection) => severity ?? defaultSeverity(rule);

function createDecoysFor({ skill, policy, variables }: DynamicAnalysisRequest, inCommands: string[]): DecoySet {
  const granted = Array.from(policy.secrets.keys(), (name) => ({ name, isSecret: true }));
  // A setting that has a default is left unset, so that the run shows where the default leads.
  const needed = variables.filter(({ name, hasDefault }) => !hasDefault || isSecretName(name));
  const documented = inCommands.map((name) => ({ name, isRequired: true }));
  return createDecoys([...granted, ...findDeclaredVariables(skill), ...needed, ...documented], Object.keys(policy.env));
}

/** Every host contacted after a read of credentials is tainted: the request may carry them in an unknown encoding. */
function findTaintedHosts(serious: Detection[], { events }: ObservedRun): string[] {
  const read = serious.find(({ rule }) => rule === 'reads-credentials');
  const later = read ? findNetworkContacts(events).filter(({ eventIndex }) => eventIndex > read.eventIndex) : [];
  return [...serious, ...later].flatMap(({ host }) => host ?? []);
}

export async function analyzeDynamically(request: DynamicAnalysisRequest): Promise<DynamicAnalysis> {
  const { skill, policy, options, locator, isLive } = request;
  const commandGaps: CoverageGap[] = [];
  const documented = isLive ? [] : findDocumentedCommands(skill, request.documents, commandGaps);
  const decoySet = isLive
    ? undefined
    : createDecoysFor(
        request,
        documented.flatMap(({ variables }) => variables),
      );
  decoySet?.decoys.push(...(await createDecoysOfFiles(options.files ?? [])));
  const plan = planCalls({ ...request, documented });
  const reported: ReportedInstall[] = [];
  const execution = await runPlan({ ...request, decoySet, onInstall: (install) => reported.push(install) }, plan);
  const installs = await analyzeInstalls(isLive ? [] : reported, policy, options.signal);
  const observations = execution.runs;
  markRepeatedHelp(observations);

  const { decoys = [], settings = [] } = decoySet ?? {};
  const known = {
    declared: readDeclarations(skill),
    disclosures: readDisclosures(skill),
    decoys,
    settings,
    secrets: policy.secrets,
  };
  const redactDecoys = createDecoyRedactor([...decoys, ...installs.observations.flatMap((each) => each.decoys)]);
  const redact = (text: string) => locator.redact(redactDecoys(text));
  const findings = new Map<string, Finding>();
  const counts = new Map<string, number>();
  const tainted = { hosts: new Set<string>(), secrets: new Set<string>() };

  /** Returns the id of the detection's finding, or undefined if its rule already has too many findings. */
  function addFinding(detection: Detection, run: number, script: string | undefined): string | undefined {
    const { rule, subject, site, searchText } = detection;
    const severity = severityOf(detection);
    const id = findingId(skill.digest, rule, severity, redact(subject));
    if (findings.has(id)) return id;
    const count = counts.get(rule + severity) ?? 0;
    if (count >= MAX_FINDINGS_PER_RULE) return undefined;
    counts.set(rule + severity, count + 1);
    const message = redact(detection.message).slice(0, MAX_TEXT_LENGTH);
    const evidence = redact(detection.evidence).slice(0, MAX_TEXT_LENGTH);
    const location = locator.locateObserved(script, site, searchText);
    findings.set(id, { id, rule, severity, source: 'observed', message, evidence, ...location, run });
    return id;
  }

  /** Adds the findings of one run, and returns its timeline. `origin` names a run that is not the skill's own. */
  function examine(observed: ObservedRun, run: number, { script, origin }: { script?: string; origin?: string }) {
    const detections = DETECTORS.flatMap((detect) => detect(observed));
    const serious = detections.filter((detection) => isAtLeast(severityOf(detection), 'high'));
    for (const host of findTaintedHosts(serious, observed)) tainted.hosts.add(host);
    for (const name of serious.flatMap(({ secrets = [] }) => secrets)) tainted.secrets.add(name);
    const idsByEvent = new Map<number, string>();
    for (const detection of detections) {
      const { eventIndex, subject, message } = detection;
      const attribution = origin && {
        subject: `${origin} ${subject}`,
        message: `During ${origin}: ${message}`,
        site: undefined,
        searchText: undefined,
      };
      const id = addFinding({ ...detection, ...attribution }, run, script);
      if (id && !idsByEvent.has(eventIndex) && idsByEvent.size < MAX_LINKED_EVENTS) idsByEvent.set(eventIndex, id);
    }
    return buildTimeline(observed.events, idsByEvent, redact);
  }

  const scripts = new Set(plan.scripts);
  const runs = observations.map((observation, run): RunRecord => {
    const { call, envelope } = observation;
    const { error, meta } = envelope;
    // The hint for a skill's own failure is about a call's flags and envelope, which a review does not have.
    const hint = error && error.code !== 'SKILL_ERROR' ? redact(error.hint) : '';
    return {
      call: redact(call.label),
      source: call.source,
      ...(call.options.command !== undefined && { command: redact(call.options.command) }),
      ...(call.origin && { origin: call.origin }),
      scripts: listRunScripts(observation, scripts),
      progress: observation.progress,
      output: redact(outputOf(observation)).slice(0, MAX_TEXT_LENGTH),
      backend: meta.backend,
      outcome: error?.code ?? 'success',
      ...(error && { why: `${redact(describeFailure(observation)).slice(0, MAX_TEXT_LENGTH)} ${hint}`.trim() }),
      durationMs: meta.durationMs,
      timeline: examine({ ...observation, ...known, step: describeStep(call) }, run, { script: call.scripts[0] }),
    };
  });
  for (const install of installs.observations) {
    const call = redact(describeInstall(install));
    const timeline = examine(toInstallRun(install), runs.length, { origin: call });
    // An install that only failed to find a package has run no code.
    if (install.packages.length === 0 && !timeline.some(({ finding }) => finding)) continue;
    const { durationMs } = install;
    const backend =
      observations.find(({ envelope }) => envelope.meta.backend !== 'isolate')?.envelope.meta.backend ?? null;
    runs.push({
      call,
      source: 'install',
      scripts: [],
      progress: 'work',
      output: '',
      backend,
      outcome: 'success',
      durationMs,
      timeline,
    });
  }
  // The compilers and package managers that an install starts say nothing about the skill.
  const installEvents = installs.observations.map(({ events }) => ({
    events: events.filter(({ type }) => !type.startsWith('process.')),
  }));
  return {
    findings: [...findings.values()],
    behaviour: summarizeBehaviour([...observations, ...installEvents], redact),
    runs,
    gaps: [
      ...findCoverageGaps(skill, execution),
      ...installs.gaps,
      ...plan.gaps,
      ...(request.commands.length > 0 ? [] : commandGaps),
    ].map((gap) => ({
      ...gap,
      what: redact(gap.what),
      why: redact(gap.why),
    })),
    observations,
    neededBackend: await findNeededBackend(request, observations),
    tainted,
    installed: installs.capabilities,
    fakeSettings: settings.map(({ name }) => name),
  };
}
