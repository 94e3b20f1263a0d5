/** The library's entry point. Everything that this file exports is public API. */
import type { ReviewFormat } from './review/options.ts';
import type { Review } from './review/report.ts';

export type { EvalReport } from './agent/eval/report.ts';
export type { Tools } from './agent/library-tools.ts';
export type { ApprovalRequest } from './approvals/request.ts';
export type { Envelope } from './broker/envelope.ts';
export type { SandboxEvent } from './broker/events.ts';
export { type ErrorCode, SandboxError } from './errors.ts';
export type { InstallResult } from './install/install.ts';
export type { InstallOptions, InstallProposal } from './library/installs.ts';
export type { ReviewOptions } from './library/review.ts';
export { createSandbox, type Sandbox } from './library/sandbox.ts';
export type { Approval } from './operations/approvals.ts';
export type { ChangeSetSummary, Changes } from './operations/changes.ts';
export type { ListedSkill } from './operations/listing.ts';
export { checkPolicy } from './policy/check.ts';
export type { Capability, Finding, Severity, Verdict } from './review/report.ts';
export type { ExecOptions } from './runtime/call.ts';
export type { SandboxOptions } from './runtime/sandbox-options.ts';
export type { ExecutionRecord, ExecutionSummary } from './store/history.ts';
export type { Review, ReviewFormat };

/** Writes one review, or a list of them, as `sandbox review --format` does. */
export async function formatReview(report: Review | Review[], format: ReviewFormat = 'text'): Promise<string> {
  return (await import('./review/formats/format.ts')).formatReport(report, format);
}
