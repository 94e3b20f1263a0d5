/** The types of the server's responses. */
import type { CatalogProblem } from '../src/catalog/entry.ts';
import type { ListedSkill } from '../src/operations/listing.ts';
import type { SkillStats } from '../src/store/stats.ts';

export type { Envelope } from '../src/broker/envelope.ts';
export type { ApprovalKind, Denial, SandboxEvent } from '../src/broker/events.ts';
export type { Approval } from '../src/operations/approvals.ts';
export type { SkillVersions } from '../src/operations/releases.ts';
export type { Finding, Review, Verdict } from '../src/review/report.ts';
export type { ExecutionRecord, ExecutionState, ExecutionSummary } from '../src/store/history.ts';
export type { CatalogProblem, ListedSkill, SkillStats };

export interface Me {
  name: string;
  role: 'caller' | 'approver' | 'admin';
  only: string[] | null;
}

export interface Listing {
  skills: ListedSkill[];
  problems: CatalogProblem[];
}

export interface Period {
  from: string;
  calls: number;
  failed: number;
  p50: number | null;
  p95: number | null;
}

export interface Stats {
  skills: SkillStats[];
  /** Oldest first. */
  periods: Period[];
}
