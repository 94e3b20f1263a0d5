/** The types of the server's responses. */
import type { CatalogProblem } from '../src/catalog/entry.ts';
import type { SkippedPath } from '../src/catalog/skipped.ts';
import type { Approval } from '../src/operations/approvals.ts';
import type { Listing as CatalogListing, ListedSkill, SkillDetails } from '../src/operations/listing.ts';
import type { SkillStats, TimeSeriesCollector } from '../src/store/stats.ts';
import type { Role } from '../src/store/tokens.ts';

export type { Preview } from '../src/approvals/previews.ts';
export type { Envelope } from '../src/broker/envelope.ts';
export type { ApprovalKind, Denial, SandboxEvent } from '../src/broker/events.ts';
export type { SkillAccess } from '../src/operations/access.ts';
export type { Approval } from '../src/operations/approvals.ts';
export type { SkillVersions } from '../src/operations/releases.ts';
export type { Capability, CapabilityKind, Finding, Review, Verdict } from '../src/review/report.ts';
export type { RememberedGrant } from '../src/store/approvals.ts';
export type { ExecutionRecord, ExecutionState, ExecutionSummary } from '../src/store/history.ts';
export type { CatalogProblem, ListedSkill, SkillDetails, SkillStats };

export interface Me {
  name: string;
  role: Role;
  only: string[] | null;
}

export interface ApprovalList {
  approvals: Approval[];
  total: number;
}

export type Skipped = { skipped: SkippedPath[] };

export type Listing = CatalogListing & { hasMore: boolean };

export type Period = ReturnType<TimeSeriesCollector['stats']>[number];

export interface Stats {
  skills: SkillStats[];
  /** Oldest first. */
  periods: Period[];
}
