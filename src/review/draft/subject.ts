/** The review of one skill, as the parts of a draft policy see it. */
import type { Observation } from '../observed/observe.ts';
import { hasRun } from '../observed/progress.ts';
import { type Capability, isAtLeast } from '../report.ts';
import type { ReviewResult } from '../review.ts';

/** The skill was loaded. It was not run if `dynamic` is absent. */
export type DraftSubject = ReviewResult & Required<Pick<ReviewResult, 'skill' | 'policy'>>;

export const listRuns = ({ dynamic }: DraftSubject): Observation[] => dynamic?.observations.filter(hasRun) ?? [];

export const hasSeriousFinding = ({ review }: DraftSubject): boolean =>
  review.findings.some(({ severity }) => isAtLeast(severity, 'high'));

/** Says why something that no run used is suggested. */
export const describeSite = ({ file, line }: Capability): string =>
  file === undefined ? 'only declared' : `only found by reading ${file}${line ? `:${line}` : ''}`;
