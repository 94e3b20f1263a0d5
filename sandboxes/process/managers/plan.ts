/** How a package manager's command can be answered from the prepared packages. */
import type { ManagerCommand } from '../../../src/packages/manager-command.ts';
import { tell } from './system.ts';

export interface MissingPackage {
  spec: string;
  /** The version that is there instead. */
  found?: string | undefined;
  /** Whether that version is a prepared one, and not the system's. */
  isPrepared?: boolean;
  /** A path, a URL or a repository, which is never prepared. */
  isOutsideRegistry?: boolean;
}

export interface Plan {
  missing: MissingPackage[];
  /**
   * Set if the command makes something for the user to keep, such as a lock file, which only the real manager can do.
   * Where that is merely `preferred`, the prepared packages are the fallback. `never`: it would damage the user's packages.
   */
  realManager?: 'preferred' | 'required' | 'never' | undefined;
  /** Further variables for the real manager. */
  realEnv?: NodeJS.ProcessEnv;
  /** Called only if nothing is missing. */
  carryOut(): void;
}

/** The host recognises these lines, in `unprepared-packages.ts`. */
export function failAsMissing(ecosystem: ManagerCommand['ecosystem'], missing: MissingPackage[]): never {
  for (const { spec, found, isOutsideRegistry } of missing) {
    const note = isOutsideRegistry ? ' (only packages of the registry can be)' : found ? ` (${found} was)` : '';
    tell(`the ${ecosystem} package ${JSON.stringify(spec)} was not prepared${note}.`);
  }
  process.exit(1);
}

export function tellPrepared({ options }: ManagerCommand): void {
  if (!options.has('quiet') && !options.has('silent')) tell('nothing to install: the packages are already there.');
}
