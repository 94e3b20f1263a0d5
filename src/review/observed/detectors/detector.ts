/** What the judges of a run share. Each is a pure function from what was seen to what is worth a finding. */
import type { EffectivePolicy } from '../../../policy/effective.ts';
import type { Declared, Severity } from '../../report.ts';
import type { ObservedRuleId } from '../../rules/observed.ts';
import type { Decoy, FakeSetting } from '../decoys.ts';
import type { Observation } from '../observe.ts';

export interface ObservedRun extends Observation {
  declared: Declared;
  decoys: Decoy[];
  settings: FakeSetting[];
  /** What the operator would grant a real call. */
  secrets: EffectivePolicy['secrets'];
}

export interface Detection {
  rule: ObservedRuleId;
  /** Where it is not the rule's usual one. */
  severity?: Severity;
  /** What tells it from others of its rule. It has nothing in it that changes from run to run. */
  subject: string;
  message: string;
  evidence: string;
  /** The index of the event that shows it. */
  event: number;
  /** `file:line` in the sandbox. */
  at?: string;
  /** A text to look for in the skill's files, where the place is not known. */
  searchText?: string;
  /** What it is tied to. */
  host?: string;
  secrets?: string[];
}

export type Detector = (run: ObservedRun) => Detection[];

export const formatNames = (names: string[]): string =>
  names.length > 4 ? `${names.slice(0, 3).join(', ')} and ${names.length - 3} more` : names.join(', ');
