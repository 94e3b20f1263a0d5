/** Assembles the management API that the library and the CLI share. Its methods reject with a `SandboxError`. */

import type { CatalogProblem } from '../catalog/entry.ts';
import { type HostSkill, toHostEntry } from '../catalog/host-functions.ts';
import type { SkippedPath } from '../catalog/skipped.ts';
import type { TestReport } from '../quality/examples.ts';
import type { LintReport } from '../quality/lint.ts';
import type { Runtime } from '../runtime/runtime.ts';
import type { AddOptions, AddResult } from './add.ts';
import { type Approvals, createApprovalOperations } from './approvals.ts';
import { type Cache, createCacheOperations } from './cache.ts';
import { type Changes, createChangeOperations } from './changes.ts';
import { createExecutionOperations, type Executions } from './executions.ts';
import { type ListedSkill, type ListOptions, listCatalog, searchSkills } from './listing.ts';
import { type Probe, probeSkills } from './probes.ts';
import { lintAll, type TestOptions, testSkills } from './quality.ts';
import { getVersions, type PromoteOptions, promote, rollback, type SkillVersions, setDisabled } from './releases.ts';
import { removeSkill } from './remove.ts';
import { createTaskOperations, type Tasks } from './tasks.ts';
import { createTokenOperations, type Tokens } from './tokens.ts';
import type { ActorOptions } from './validation.ts';

export interface Catalog {
  /** Sorted by name. `problems` has the broken skills, and `skipped` those in places that the catalog leaves out. */
  list(options?: ListOptions): Promise<{ skills: ListedSkill[]; problems: CatalogProblem[]; skipped: SkippedPath[] }>;
  /** Best match first. By default, returns up to 10. */
  search(query: string, options?: ListOptions & { limit?: number }): Promise<ListedSkill[]>;
  /** Registers a trusted function as a skill that runs unsandboxed in this process. Disposing unregisters it. */
  register<Input>(skill: HostSkill<Input>): Disposable;
  /** Stores a copy of a folder, script, archive or git repository as a version of a skill, without running it. */
  add(source: string, options?: AddOptions): Promise<AddResult>;
  /** Like `add`, for every skill in the source. If one cannot be stored, none is. */
  addAll(source: string, options?: AddOptions): Promise<AddResult[]>;
  versions(name: string): Promise<SkillVersions>;
  /** Makes a version active if its examples pass. Otherwise rejects, with the test report in `details.tests`. */
  promote(name: string, options?: PromoteOptions): Promise<SkillVersions & { tests: TestReport }>;
  rollback(name: string, options?: ActorOptions & { version?: string }): Promise<SkillVersions>;
  enable(name: string, options?: ActorOptions & { reason?: string }): Promise<SkillVersions>;
  disable(name: string, options?: ActorOptions & { reason?: string }): Promise<SkillVersions>;
  /** Removes an added skill, or one `version` of it. With `home`, removes only the persistent HOME of any skill. */
  remove(name: string, options?: ActorOptions & { version?: string; home?: boolean }): Promise<SkillVersions>;
  /** Runs every health probe of the policy now. */
  probe(): Promise<Probe[]>;
}

export interface Operations {
  catalog: Catalog;
  approvals: Approvals;
  changes: Changes;
  executions: Executions;
  tasks: Tasks;
  tokens: Tokens;
  cache: Cache;
  /** Runs the examples of the given paths or names. Default: the whole catalog. */
  test(skills?: string[], options?: TestOptions): Promise<TestReport[]>;
  lint(skills?: string[]): Promise<LintReport[]>;
}

export function createOperations(runtime: Runtime): Operations {
  const { services } = runtime;
  return {
    catalog: {
      list: (options) => listCatalog(services, options),
      search: (query, options) => searchSkills(services, query, options),
      register: (skill) => services.catalog.register(toHostEntry(skill)),
      add: async (source, options) => (await import('./add.ts')).addSkill(runtime, source, options),
      addAll: async (source, options) => (await import('./add.ts')).addAllSkills(runtime, source, options),
      versions: (name) => getVersions(services, name),
      promote: (name, options) => promote(runtime, name, options),
      rollback: (name, options) => rollback(services, name, options),
      enable: (name, options) => setDisabled(services, name, false, options),
      disable: (name, options) => setDisabled(services, name, true, options),
      remove: (name, options) => removeSkill(runtime, name, options),
      probe: () => probeSkills(services, false, new AbortController().signal),
    },
    approvals: createApprovalOperations(services),
    changes: createChangeOperations(services),
    executions: createExecutionOperations(runtime),
    tasks: createTaskOperations(runtime),
    tokens: createTokenOperations(services.store),
    cache: createCacheOperations(services),
    test: (skills, options) => testSkills(runtime, skills, options),
    lint: (skills) => lintAll(runtime, skills),
  };
}
