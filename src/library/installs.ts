/** The library's `installs`, which puts skills into coding agents' folders. */
import * as z from 'zod/mini';
import type { CatalogProblem } from '../catalog/entry.ts';
import type { FolderStatus } from '../install/agent-folders.ts';
import type { InstallGrants } from '../install/grants-file.ts';
import type { Acceptance, InstallResult, InstallOptions as Settings } from '../install/install.ts';
import type { FolderSelection, SkillSelection } from '../install/operations.ts';
import type { Proposal } from '../install/proposal.ts';
import type { UninstallResult } from '../install/uninstall.ts';
import { requireText } from '../operations/validation.ts';
import { type Grants, parseGrants } from '../policy/grants.ts';
import type { Review } from '../review/report.ts';
import { execOptionSchemas, validateOptions } from '../runtime/call.ts';
import type { Runtime } from '../runtime/runtime.ts';
import { functionSchema } from '../runtime/sandbox-options.ts';
import { askToConfirm, type RuntimeScope } from './runtime-scope.ts';

/** What installing one skill would do. */
export interface InstallProposal {
  review: Review;
  grants: InstallGrants;
  /** The packages that would be downloaded. */
  packages: string[];
  /** The launcher copies that would be written. */
  paths: string[];
}

interface ConsentOptions extends Grants {
  /** Reviews by reading only. */
  static?: boolean;
  /** Asked for each skill, and only `true` installs it. Without it, all are installed, unless one is dangerous. */
  confirm?: (proposal: InstallProposal) => boolean | Promise<boolean>;
  signal?: AbortSignal;
}

export interface InstallOptions extends ConsentOptions, SkillSelection {
  /** Allows a skill to take over a name that the catalog has from another source. */
  replace?: boolean;
}

export interface Installs {
  /** Every install of this user, followed by the other skills that an agent in the current folder would find. */
  list(): Promise<FolderStatus[]>;
  /** The skills of a source or, without one, those that `adopt` would take. */
  find(
    source?: string,
    options?: Omit<SkillSelection, 'skills' | 'all'> & { signal?: AbortSignal },
  ): Promise<{
    skills: { name: string; description: string; digest: string; source: string }[];
    problems: CatalogProblem[];
  }>;
  /** `source` is `owner/repo` on GitHub, a git URL, an archive or a folder. */
  install(source: string, options?: InstallOptions): Promise<InstallResult[]>;
  /** Replaces the skills that are in agents' folders already with launcher copies. */
  adopt(options?: Omit<InstallOptions, 'path' | 'ref'>): Promise<InstallResult[]>;
  /** Without a name, updates all skills that are installed in this project or globally. */
  update(name?: string, options?: ConsentOptions & FolderSelection): Promise<InstallResult[]>;
  uninstall(name: string, options?: FolderSelection): Promise<UninstallResult[]>;
}

const { allowHosts, secrets, env, limits, signal } = execOptionSchemas;
const names = z.array(z.string()).check(z.minLength(1));
const folderShape = { agents: names, global: z.boolean() };
const sourceShape = { path: z.string(), ref: z.string() };
const updateShape = {
  ...folderShape,
  ...{ allowHosts, secrets, env, limits, signal, static: z.boolean(), confirm: functionSchema },
};
const adoptShape = { ...updateShape, skills: names, all: z.boolean(), replace: z.boolean() };

/** Most programs install nothing, and this code includes the whole review. */
const load = () => import('../install/operations.ts');

async function decide(
  proposals: Proposal[],
  confirm: ConsentOptions['confirm'],
  signal: AbortSignal,
): Promise<Acceptance[]> {
  const operations = await load();
  if (!confirm) return operations.acceptInAdvance(proposals, 'Pass `confirm`, which is given the review to decide on.');
  const accepted: Acceptance[] = [];
  for (const proposal of proposals) {
    const { review, granted: grants } = proposal;
    const packages = proposal.packages.missing.map(({ name }) => name);
    const paths = proposal.targets.map(({ path }) => path);
    if (await askToConfirm(confirm, { review, grants, packages, paths }, signal))
      accepted.push(operations.toPlainAcceptance(proposal));
  }
  return accepted;
}

export function createInstalls(scope: RuntimeScope): Installs {
  async function run<Result>(
    options: InstallOptions,
    operation: (operations: Awaited<ReturnType<typeof load>>, runtime: Runtime, settings: Settings) => Promise<Result>,
  ) {
    const operations = await load();
    const { allowHosts, secrets, env, limits, replace, confirm } = options;
    const grants = { allowHosts, secrets, env, limits };
    parseGrants(grants);
    return scope.run(operations.INSTALL_SETUP, options.signal, (runtime, signal) =>
      operation(operations, runtime, {
        grants,
        signal,
        replace,
        isStatic: options.static,
        isInteractive: false,
        onEvent: scope.onEvent,
        onProgress() {},
        decide: (proposals) => decide(proposals, confirm, signal),
      }),
    );
  }

  return {
    list: () =>
      scope.run(undefined, undefined, async ({ services }) =>
        (await import('../install/agent-folders.ts')).inspectAgentFolders(services.store),
      ),
    async find(source, options = {}) {
      validateOptions({ ...folderShape, ...sourceShape, signal }, options, 'find(source, options)');
      const text = source === undefined ? undefined : requireText(source, 'The source');
      return run(options, async (operations, { services }, settings) =>
        operations.listFound(await operations.findInstallable(services.store, text, options, settings)),
      );
    },
    async install(source, options = {}) {
      validateOptions({ ...adoptShape, ...sourceShape }, options, 'install(source, options)');
      const text = requireText(source, 'The source');
      return run(options, (operations, runtime, settings) =>
        operations.installSource(runtime, text, options, settings),
      );
    },
    async adopt(options = {}) {
      validateOptions(adoptShape, options, 'adopt(options)');
      return run(options, (operations, runtime, settings) => operations.adopt(runtime, options, settings));
    },
    async update(name, options = {}) {
      validateOptions(updateShape, options, 'update(name, options)');
      const text = name === undefined ? undefined : requireText(name, "A skill's name");
      return run(options, (operations, runtime, settings) => operations.update(runtime, text, options, settings));
    },
    async uninstall(name, options = {}) {
      validateOptions(folderShape, options, 'uninstall(name, options)');
      const text = requireText(name, "A skill's name");
      return scope.run(undefined, undefined, async ({ services }) =>
        (await load()).uninstallByName(services.store, text, options),
      );
    },
  };
}
