/** The observed half of a review: plant, run, judge. */
import { dependenciesOf, packagesIn } from '../../backends/wanted.ts';
import type { EffectivePolicy } from '../../policy/effective.ts';
import { declaredBy, declaredVariables } from '../declared.ts';
import { idOf, type Places } from '../findings.ts';
import { type Behaviour, type Finding, type Gap, isAtLeast, type RunRecord } from '../report.ts';
import { usualSeverity } from '../rules/observed.ts';
import { behaviourOf, timelineOf } from './behaviour.ts';
import { givenTrial, planTrials } from './calls.ts';
import { contactsIn } from './contacts.ts';
import { isSecretName } from './credentials.ts';
import { masker, plant } from './decoys.ts';
import { judgeCode } from './judge/code.ts';
import { judgeFiles } from './judge/files.ts';
import type { Case, Charge } from './judge/judge.ts';
import { judgeLeaks } from './judge/leaks.ts';
import { judgeNetwork } from './judge/network.ts';
import type { Bench, Observation } from './observe.ts';
import { gapsIn, runTrials } from './trials.ts';

export interface Watched {
  findings: Finding[];
  behaviour: Behaviour;
  runs: RunRecord[];
  gaps: Gap[];
  observations: Observation[];
  /** What is tied to a serious finding. */
  tainted: Record<'hosts' | 'secrets', Set<string>>;
  /** What its scripts need installed, for a person to read. */
  packages: string[];
}

export interface Watching extends Omit<Bench, 'planted'> {
  policy: EffectivePolicy;
  places: Places;
  isLive: boolean;
  /** The variables that the code names. */
  variables: { name: string; hasDefault: boolean }[];
}

const JUDGES = [judgeLeaks, judgeFiles, judgeNetwork, judgeCode];
const MOST_OF_A_RULE = 20;

const severityOf = ({ severity, rule }: Charge) => severity ?? usualSeverity(rule);

/** After a skill has read credentials, any request may carry them in a form that no search knows. */
function hostsTiedTo(serious: Charge[], { events }: Case): string[] {
  const read = serious.find(({ rule }) => rule === 'reads-credentials');
  const later = read ? contactsIn(events).filter(({ event }) => event > read.event) : [];
  return [...serious, ...later].flatMap(({ host }) => host ?? []);
}

export async function watch(watching: Watching): Promise<Watched> {
  const { skill, policy, options, places, isLive, variables } = watching;
  const granted = Array.from(policy.secrets.keys(), (name) => ({ name, isSecret: true }));
  // A setting's own default shows where the skill goes when nobody says otherwise.
  const needed = variables.filter(({ name, hasDefault }) => !hasDefault || isSecretName(name));
  const planted = isLive
    ? undefined
    : plant([...granted, ...declaredVariables(skill), ...needed], Object.keys(policy.env));
  const { decoys = [], settings = [] } = planted ?? {};
  const declared = declaredBy(skill);
  const unmarked = masker(decoys);
  const mask = (text: string) => places.conceal(unmarked(text));
  // A live call has real effects, so only the one that was asked for is made.
  const bare = isLive ? { label: skill.script ?? skill.name, script: skill.script, options: {} } : undefined;
  const plan = planTrials(skill, givenTrial(skill, options) ?? bare);
  const observations = await runTrials({ ...watching, planted }, plan.trials);

  const findings = new Map<string, Finding>();
  const tainted = { hosts: new Set<string>(), secrets: new Set<string>() };
  const counts = new Map<string, number>();
  const runs = observations.map((observation, run): RunRecord => {
    const { trial, events, envelope } = observation;
    const seen: Case = { ...observation, declared, decoys, settings, secrets: policy.secrets };
    const ledTo = new Map<number, string>();
    const charges = JUDGES.flatMap((judge) => judge(seen));
    const serious = charges.filter((charge) => isAtLeast(severityOf(charge), 'high'));
    for (const host of hostsTiedTo(serious, seen)) tainted.hosts.add(host);
    for (const name of serious.flatMap(({ secrets = [] }) => secrets)) tainted.secrets.add(name);
    for (const charge of charges) {
      const { rule, subject, message, evidence, event, at, clue } = charge;
      const severity = severityOf(charge);
      const id = idOf(skill.digest, rule, severity, mask(subject));
      const count = counts.get(rule + severity) ?? 0;
      if (!findings.has(id) && count < MOST_OF_A_RULE) {
        const text = { message: mask(message).slice(0, 500), evidence: mask(evidence).slice(0, 500) };
        findings.set(id, {
          id,
          rule,
          severity,
          source: 'observed',
          ...text,
          ...places.find(trial.script, at, clue),
          run,
        });
        counts.set(rule + severity, count + 1);
      }
      if (findings.has(id) && !ledTo.has(event) && ledTo.size < 200) ledTo.set(event, id);
    }
    const { error, meta } = envelope;
    return {
      call: trial.label,
      backend: meta.backend,
      outcome: error?.code ?? 'success',
      ...(error && { why: mask(`${error.message.slice(0, 500)} ${error.hint}`) }),
      durationMs: meta.durationMs,
      timeline: timelineOf(events, ledTo, mask),
    };
  });
  return {
    findings: [...findings.values()],
    behaviour: behaviourOf(
      observations.map(({ events }) => events),
      mask,
    ),
    runs,
    gaps: [...gapsIn(observations), ...plan.gaps].map((gap) => ({ ...gap, why: mask(gap.why) })),
    observations,
    tainted,
    packages: [...new Set(plan.trials.flatMap(({ script }) => packagesIn(dependenciesOf(skill, script, policy))))],
  };
}
