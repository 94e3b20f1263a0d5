/** Defines the long-lived objects that all calls of one sandbox share. */
import type { Approver } from '../approvals/request.ts';
import type { Backends } from '../backends/backends.ts';
import type { Catalog } from '../catalog/catalog.ts';
import type { ChangeSets } from '../changes/change-sets.ts';
import type { Policy } from '../policy/policy.ts';
import type { SkillLoader } from '../skill/loader.ts';
import type { RevocationWatcher } from '../store/revocation-watcher.ts';
import type { Store } from '../store/store.ts';
import type { Call } from './call.ts';
import type { CallOutcome, ParentLink } from './execution.ts';
import type { Runner } from './runner.ts';
import type { SandboxOptions } from './sandbox-options.ts';

export interface RuntimeServices {
  policy: Policy;
  /** How the policy and the folders were named, for a hint that gives a command with the same ones. */
  setup: Pick<SandboxOptions, 'policy' | 'state' | 'skills'>;
  loader: SkillLoader;
  /** The configured and the default directories of skills. No call may write to them. */
  skillDirs: string[];
  backends: Backends;
  runner: Runner;
  catalog: Catalog;
  store: Store;
  changes: ChangeSets;
  approver: Approver | undefined;
  revocations: RevocationWatcher;
  /** Starts a nested call, a fallback or a health probe, which passes through all middleware like any other call. */
  start(call: Call, signal: AbortSignal, parent?: ParentLink): { executionId: string; outcome: Promise<CallOutcome> };
}
