/** What a sandbox is made with, and its checks. */
import { availableParallelism } from 'node:os';
import { resolve } from 'node:path';
import * as z from 'zod/mini';
import type { SandboxEvent } from '../broker/events.ts';
import type { Approver } from './access.ts';
import { requireShape } from './options.ts';

export interface SandboxOptions {
  /** A preset's name, the path of a YAML or JSON file, or what such a file would hold. Default: `strict`. */
  policy?: string | object;
  /** The folders where skills are kept. No call's files are ever saved into one. */
  skills?: string[];
  /** Asked for each approval that a call needs. Without it, such a call ends as `APPROVAL_REQUIRED`. */
  onApproval?: Approver;
  onEvent?: (event: SandboxEvent) => unknown;
  /** How many calls run at once. Default: twice the number of cores, and at least 8. */
  workers?: number;
  /** How many more may wait. Past that, a call ends at once as `OVERLOADED`. Default: 1000. */
  queue?: number;
}

const listener = z.custom((value) => typeof value === 'function');
const shape = {
  policy: z.unknown(),
  skills: z.array(z.string()),
  onApproval: listener,
  onEvent: listener,
  workers: z.int().check(z.positive()),
  queue: z.int().check(z.nonnegative()),
};

export function parseSetup(options: SandboxOptions) {
  requireShape(shape, options, 'createSandbox(options)');
  const { policy = 'strict', skills = [], workers = Math.max(8, 2 * availableParallelism()), queue = 1000 } = options;
  const skillFolders = ['skills', '.agents/skills', ...skills].map((folder) => resolve(folder));
  return { ...options, policy, skills: skillFolders, workers, queue };
}
