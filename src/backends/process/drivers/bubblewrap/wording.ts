/** Says how to give a native sandbox a program: by installing it on the host, or by mounting the copy that the host has. */
import { existsSync, realpathSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import type { Hint } from '../../../../hints.ts';
import { describeDebianInstall } from '../../../../packages/system-packages.ts';
import { isWithin, listSearchPath } from '../../../../paths.ts';
import type { PolicySettings } from '../../../../policy/settings.ts';
import { PROGRAM_PACKAGES } from '../../debian-packages.ts';
import { type HostPrograms, isPersonal } from './host-programs.ts';
import { expandHome } from './policy-mounts.ts';

/** A program in `bin` usually needs the `lib` beside it. */
function findFolderToMount(program: string): string {
  const dir = dirname(program);
  return basename(dir) === 'bin' && !isPersonal(dirname(dir)) ? dirname(dir) : dir;
}

function suggestInstall(name: string): string {
  const debianPackage = PROGRAM_PACKAGES.get(name);
  const problem = "The native backend uses the host's programs, and this one is not on the host's PATH.";
  return `${problem} ${debianPackage ? describeDebianInstall(debianPackage) : 'Check its name, or install it there.'}`;
}

export function suggestProgram(name: string, settings: PolicySettings, host: HostPrograms): Hint | undefined {
  if (host.links.has(name)) return undefined;
  // A version manager's shim exists even where its program does not, and cannot work in a sandbox.
  const candidates = listSearchPath().flatMap((dir) => (basename(dir) === 'shims' ? [] : join(dir, name)));
  const found = candidates.find(existsSync);
  if (!found) return () => suggestInstall(name);
  const mounted = [...host.mounts, ...(settings.native?.mounts ?? []).map(expandHome)];
  const unmounted = [found, realpathSync(found)].filter((path) => !mounted.some((mount) => isWithin(mount, path)));
  if (unmounted.length === 0) return undefined;
  const folders = JSON.stringify([...new Set(unmounted.map(findFolderToMount))]);
  const problem = 'The host has it, outside the folders that a sandbox sees.';
  // Only the operator is told the host's paths.
  return (entryPoint) =>
    entryPoint === 'cli' || entryPoint === 'library'
      ? `${problem} If the skill may read all that is there, add this to the policy: native: {mounts: ${folders}}`
      : `${problem} Ask the operator to add its folder to the policy, as native: {mounts: [PATH]}`;
}
