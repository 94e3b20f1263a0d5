/** The types that all detectors share. A detector is a pure function from one observed run to its possible findings. */
import type { SandboxEvent } from '../../../broker/events.ts';
import type { EffectivePolicy } from '../../../policy/effective.ts';
import type { Declared, Severity } from '../../report.ts';
import type { ObservedRuleId } from '../../rules/observed.ts';
import type { Decoy, FakeSetting } from '../decoys.ts';
import type { Observation } from '../observe.ts';

export interface ObservedRun extends Observation {
  declared: Declared;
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

/** Builds a detector that examines each event on its own. */
export const perEvent =
  (detect: (event: SandboxEvent, run: ObservedRun) => EventDetection): Detector =>
  (run) =>
    run.events.flatMap((event, eventIndex) => {
      const detection = detect(event, run);
      return detection ? { ...detection, eventIndex } : [];
    });
