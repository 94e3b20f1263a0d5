/** Gives the host the launcher's download from conda-forge. That code is in `bin/`, because it must run unbuilt. */
import { requireFromBin } from '../paths.ts';

export interface CondaPackage {
  /** A conda match spec, such as `nodejs=24`. */
  spec: string;
  /** The download's name in the user's cache. */
  folder: string;
  /** The program's path in that folder. */
  binary: string;
}

export interface CondaForge {
  findDownloaded(wanted: CondaPackage): string | undefined;
  /** `reason` and `failure` are sentences for the user, in which "it" is the program. */
  download(wanted: CondaPackage, reason: string): Promise<{ path: string } | { failure: string }>;
}

export const loadCondaForge = (): CondaForge => requireFromBin('conda-forge.js');
