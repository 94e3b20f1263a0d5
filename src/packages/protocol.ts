/**
 * What the host and the install program (`sandboxes/process/install`) exchange. The program reads `job.json`, prints one
 * line for each step, and leaves `result.json` and perhaps `packages.tar` in its working directory.
 */
import * as z from 'zod/mini';
import { GB } from '../units.ts';

export interface IndexSettings {
  /** In order of priority, without credentials. */
  indexes: string[];
  findLinks: string[];
  strategy?: string;
}

export interface InstallLists {
  pip: string[];
  npm?: { manifest: string; lock?: string };
  /** Each of these is skipped if it cannot be installed. */
  inferred: { pip: string[]; npm: string[] };
}

/** Only `run-scripts` and a job that `mayBuild` run any package's code, so the results of all others can be trusted. */
export type InstallTask =
  /** Checks the sandbox's Python against the lists. It has no network. */
  | { kind: 'check-python'; pip: string[]; requiresPython: string[] }
  /** Finds the sandbox's package managers. It has no network. */
  | { kind: 'find-tools'; asksNpm: boolean }
  /** Lists the packages, modules and programs of the sandbox. It has no network. */
  | { kind: 'inventory' }
  /** Finds the origin from which an index serves its files. */
  | { kind: 'find-files'; index: string }
  | { kind: 'fetch-uv'; python: IndexSettings }
  | { kind: 'install'; lists: InstallLists; python?: IndexSettings; mayBuild: boolean }
  /** Runs every install script and source build, even if one fails, and keeps no packages. */
  | { kind: 'run-scripts'; lists: InstallLists; python?: IndexSettings };

const size = z.int().check(z.gte(0), z.lte(4 * GB));
const text = z.string().check(z.maxLength(2000));
const names = z.array(text);
/** The names in `pip` are normalized. */
const inventory = z.object({ pip: names, npm: names, modules: names, programs: names });
const skipped = z.array(z.object({ name: text, cause: text }));
const packed = z.object({ bytes: size, entries: size, skipped, inventory });

export const RESULTS = {
  /** Null if the sandbox has no Python. `unmet` has those of `requiresPython` that its version does not match. */
  'check-python': z.nullable(z.object({ version: text, isSatisfied: z.boolean(), unmet: names })),
  'find-tools': z.object({
    has: z.object({ uv: z.boolean(), pip: z.boolean(), npm: z.boolean() }),
    /** The addresses that pip, uv and npm have built in. */
    defaults: z.object({ index: z.optional(text), files: z.optional(text), npmRegistry: z.optional(text) }),
  }),
  inventory,
  'find-files': z.object({ files: text }),
  'fetch-uv': packed,
  /** Null if the packages cannot be installed without running their code. */
  install: z.nullable(packed),
  /** `withScripts` names the npm packages that have an install script. `skipped` has what failed. */
  'run-scripts': z.object({ withScripts: names, skipped }),
};

export type TaskResult<Kind extends InstallTask['kind']> = z.infer<(typeof RESULTS)[Kind]>;
export type Skipped = z.infer<typeof skipped>;
export type Inventory = z.infer<typeof inventory>;
