/** The observed half of a review: plant, run, judge. */
import { describePackages, findDependencies } from '../../packages/dependencies.ts';
import type { EffectivePolicy } from '../../policy/effective.ts';
import { findDeclaredVariables, readDeclarations } from '../declared.ts';
import { findingId, type SourceLocator } from '../findings.ts';
import { type Behaviour, type CoverageGap, type Finding, isAtLeast, type RunRecord } from '../report.ts';
import { defaultSeverity } from '../rules/observed.ts';
import { buildTimeline, summarizeBehaviour } from './behaviour.ts';
import { isSecretName } from './credentials.ts';
import { createDecoyRedactor, createDecoys } from './decoys.ts';
import { detectCodeExecution } from './detectors/code.ts';
import type { Detection, ObservedRun } from './detectors/detector.ts';
import { detectFileAccess } from './detectors/files.ts';
import { detectLeaks } from './detectors/leaks.ts';
import { detectNetworkUse } from './detectors/network.ts';
import { findNetworkContacts } from './network-contacts.ts';
import type { Observation, RunContext } from './observe.ts';
import { planCalls, planRequestedCall } from './plan-calls.ts';
import { findCoverageGaps, runCalls } from './run-calls.ts';

export interface DynamicAnalysis {
  findings: Finding[];
  behaviour: Behaviour;
  runs: RunRecord[];
  gaps: CoverageGap[];
  observations: Observation[];
  /** What is tied to a serious finding. */
  tainted: Record<'hosts' | 'secrets', Set<string>>;
  /** What its scripts need installed, for a person to read. */
  packages: string[];
}

export interface DynamicAnalysisRequest extends Omit<RunContext, 'planted'> {
  policy: EffectivePolicy;
  locator: SourceLocator;
  isLive: boolean;
  /** The variables that the code names. */
  variables: { name: string; hasDefault: boolean }[];
}

const DETECTORS = [detectLeaks, detectFileAccess, detectNetworkUse, detectCodeExecution];
const MAX_FINDINGS_PER_RULE = 20;

const severityOf = ({ severity, rule }: Detection) => severity ?? defaultSeverity(rule);

/** After a skill has read credentials, any request may carry them in a form that no search knows. */
function findTaintedHosts(serious: Detection[], { events }: ObservedRun): string[] {
  const read = serious.find(({ rule }) => rule === 'reads-credentials');
  const later = read ? findNetworkContacts(events).filter(({ event }) => event > read.event) : [];
  return [...serious, ...later].flatMap(({ host }) => host ?? []);
}

export async function analyzeDynamically(request: DynamicAnalysisRequest): Promise<DynamicAnalysis> {
  const { skill, policy, options, locator, isLive, variables } = request;
  const granted = Array.from(policy.secrets.keys(), (name) => ({ name, isSecret: true }));
  // A setting's own default shows where the skill goes when nobody says otherwise.
  const needed = variables.filter(({ name, hasDefault }) => !hasDefault || isSecretName(name));
  const decoySet = isLive
    ? undefined
    : createDecoys([...granted, ...findDeclaredVariables(skill), ...needed], Object.keys(policy.env));
  const { decoys = [], settings = [] } = decoySet ?? {};
  const declared = readDeclarations(skill);
  const redactDecoys = createDecoyRedactor(decoys);
  const redact = (text: string) => locator.redact(redactDecoys(text));
  // A live call has real effects, so only the one that was asked for is made.
  const defaultCall = isLive ? { label: skill.script ?? skill.name, script: skill.script, options: {} } : undefined;
  const plan = planCalls(skill, planRequestedCall(skill, options) ?? defaultCall);
  const observations = await runCalls({ ...request, planted: decoySet }, plan.calls);

  const findings = new Map<string, Finding>();
  const tainted = { hosts: new Set<string>(), secrets: new Set<string>() };
  const counts = new Map<string, number>();
  const runs = observations.map((observation, run): RunRecord => {
    const { call, events, envelope } = observation;
    const observedRun: ObservedRun = { ...observation, declared, decoys, settings, secrets: policy.secrets };
    const findingIdByEvent = new Map<number, string>();
    const detections = DETECTORS.flatMap((detect) => detect(observedRun));
    const serious = detections.filter((detection) => isAtLeast(severityOf(detection), 'high'));
    for (const host of findTaintedHosts(serious, observedRun)) tainted.hosts.add(host);
    for (const name of serious.flatMap(({ secrets = [] }) => secrets)) tainted.secrets.add(name);
    for (const detection of detections) {
      const { rule, subject, message, evidence, event, at, searchText } = detection;
      const severity = severityOf(detection);
      const id = findingId(skill.digest, rule, severity, redact(subject));
      const count = counts.get(rule + severity) ?? 0;
      if (!findings.has(id) && count < MAX_FINDINGS_PER_RULE) {
        const text = { message: redact(message).slice(0, 500), evidence: redact(evidence).slice(0, 500) };
        findings.set(id, {
          id,
          rule,
          severity,
          source: 'observed',
          ...text,
          ...locator.locateObserved(call.script, at, searchText),
          run,
        });
        counts.set(rule + severity, count + 1);
      }
      if (findings.has(id) && !findingIdByEvent.has(event) && findingIdByEvent.size < 200)
        findingIdByEvent.set(event, id);
    }
    const { error, meta } = envelope;
    return {
      call: call.label,
      backend: meta.backend,
      outcome: error?.code ?? 'success',
      ...(error && { why: redact(`${error.message.slice(0, 500)} ${error.hint}`) }),
      durationMs: meta.durationMs,
      timeline: buildTimeline(events, findingIdByEvent, redact),
    };
  });
  return {
    findings: [...findings.values()],
    behaviour: summarizeBehaviour(
      observations.map(({ events }) => events),
      redact,
    ),
    runs,
    gaps: [...findCoverageGaps(observations), ...plan.gaps].map((gap) => ({ ...gap, why: redact(gap.why) })),
    observations,
    tainted,
    packages: [
      ...new Set(plan.calls.flatMap(({ script }) => describePackages(findDependencies(skill, script, policy)))),
    ],
  };
}
