/** The types that all detectors share. A detector is a pure function from one observed run to its possible findings. */
import type { SandboxEvent } from '../../../broker/events.ts';
import { abbreviateList } from '../../../display-text.ts';
import type { EffectivePolicy } from '../../../policy/effective.ts';
import type { Disclosures } from '../../disclosures.ts';
import type { Declared, Severity } from '../../report.ts';
import type { ObservedRuleId } from '../../rules/observed.ts';
import type { Decoy, FakeSetting } from '../decoys.ts';
import type { Observation } from '../observe.ts';
import type { Leak } from '../run-recorder.ts';

export interface ObservedRun extends Pick<Observation, 'events' | 'leaks'> {
  /** What was called. An install has none, and so gets no benefit from what the skill's instructions say. */
  step?: {
    /** The shell command, or else the arguments and the input. */
    text: string;
    /** The skill's scripts that it runs. */
    scripts: string[];
  };
  declared: Declared;
  disclosures: Disclosures;
  decoys: Decoy[];
  settings: FakeSetting[];
  /** The secrets that the operator's policy grants to a real call. */
  secrets: EffectivePolicy['secrets'];
}

export interface Detection {
  rule: ObservedRuleId;
  /** Defaults to the rule's severity. */
  severity?: Severity;
  /** Distinguishes detections of the same rule. It is hashed into the finding's id, so it must not vary between runs. */
  subject: string;
  /** `--against` matches findings by message, so rewording one makes it look new compared with saved reports. */
  message: string;
  evidence: string;
  eventIndex: number;
  /** The `file:line` that the sandbox reported. */
  site?: string;
  /** Text to search for in the skill's files, to locate the finding when `site` is unknown. */
  searchText?: string;
  /** The host and secrets involved. A draft policy grants neither if the detection is serious. */
  host?: string;
  secrets?: string[];
}

export type Detector = (run: ObservedRun) => Detection[];
export type EventDetection = Omit<Detection, 'eventIndex'> | undefined;

export const isDeclaredHost = (host: string, { declared }: ObservedRun): boolean =>
  declared.hosts.some((entry) => entry.replace(/:\d+$/, '') === host);

/** Whether the call is of a script whose name, or whose subcommand, says that it sets something up. */
export const isInstaller = ({ step }: ObservedRun): boolean =>
  Boolean(
    step?.scripts.some(
      (script) => /(^|\/)(install|setup|init)[^/]*$/i.test(script) || `${step.text} `.includes(`${script} install `),
    ),
  );

/** Whether the instructions name one of `texts` where they describe this call. For an installer, that is anywhere. */
export function isDisclosed(run: ObservedRun, ...texts: string[]): boolean {
  const { disclosures, step } = run;
  return step !== undefined && texts.some((text) => disclosures.mentions(text, isInstaller(run) ? [] : step.scripts));
}

/** Whether `text` is in the call's own command, and the instructions show it. */
export const isShown = ({ disclosures, step }: ObservedRun, text: string): boolean =>
  Boolean(step?.text.includes(text)) && disclosures.mentions(text);

export function describeStep({ scripts, options: { command, args, input } }: Observation['call']): ObservedRun['step'] {
  return { text: [command, ...(args ?? []), JSON.stringify(input)].join(' '), scripts };
}

/** Lists the decoys of `leaks` for a message. */
export function listNames(leaks: Leak[]): string {
  const names = [...new Set(leaks.map(({ decoy }) => decoy.name))]
    .sort()
    .map((name) => (name === '.' ? 'the project' : name));
  return names.length > 4 ? abbreviateList(names, 3) : names.join(', ');
}

/** Builds a detector that examines each event on its own. */
export const perEvent =
  (detect: (event: SandboxEvent, run: ObservedRun) => EventDetection): Detector =>
  (run) =>
    run.events.flatMap((event, eventIndex) => {
      const detection = detect(event, run);
      return detection ? { ...detection, eventIndex } : [];
    });

/** A leak in a host name is in its subdomains, which differ from run to run, so only the domain is shown. */
export const formatDestination = (host: string, place: Leak['place']): string =>
  place === 'host name' ? host.split('.').slice(-2).join('.') : host;
