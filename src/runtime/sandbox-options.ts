/** Defines and validates the options of `createSandbox`, and fills in their defaults. */
import { availableParallelism } from 'node:os';
import { resolve } from 'node:path';
import * as z from 'zod/mini';
import type { Approver } from '../approvals/request.ts';
import type { SandboxEvent } from '../broker/events.ts';
import { validateOptions } from './call.ts';

export interface SandboxOptions {
  /** A preset's name, the path of a YAML or JSON file, or the policy as an object. Default: `strict`. */
  policy?: string | object;
  /** Where the catalog finds skills. No call may save files there. Default: `./skills` and `.agents/skills`. */
  skills?: string[];
  /** The folder for history, approvals and added skills. Default: `SANDBOX_STATE`, or else a per-user folder. */
  state?: string;
  /** The workspace of every `exec` and `tools` that names none. */
  workspace?: string;
  /** With `false`, calls leave no record. Default: `true`. */
  history?: boolean;
  /**
   * Asked for each approval that a call needs. Without it, the request is queued, and the call ends as
   * `APPROVAL_REQUIRED`.
   */
  onApproval?: Approver;
  /** Runs workers with no jail, wherever the policy says `isolate.jail: auto`. Only for skills that you trust. */
  noJail?: boolean;
  onEvent?: (event: SandboxEvent) => unknown;
  /** How many calls run at once. Default: twice the number of cores, and at least 8. */
  workers?: number;
  /** How many more calls may wait. Further calls fail at once with `OVERLOADED`. Default: 1000. */
  queue?: number;
}

export const DEFAULT_WORKERS = Math.max(8, 2 * availableParallelism());

export const functionSchema = z.custom((value) => typeof value === 'function');
const optionSchemas = {
  policy: z.unknown(),
  skills: z.array(z.string()),
  state: z.string().check(z.minLength(1)),
  workspace: z.string().check(z.minLength(1)),
  history: z.boolean(),
  noJail: z.boolean(),
  onApproval: functionSchema,
  onEvent: functionSchema,
  workers: z.int().check(z.positive()),
  queue: z.int().check(z.nonnegative()),
};

export function parseSandboxOptions(options: SandboxOptions) {
  validateOptions(optionSchemas, options, 'createSandbox(options)');
  const { policy = 'strict', history = true, workers = DEFAULT_WORKERS, queue = 1000 } = options;
  const defaultDirs = ['skills', '.agents/skills'].map((dir) => resolve(dir));
  const skills = options.skills?.map((dir) => resolve(dir)) ?? defaultDirs;
  return { ...options, policy, skills, reservedSkillDirs: [...defaultDirs, ...skills], history, workers, queue };
}
