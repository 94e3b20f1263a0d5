/** Finds isolated-vm's binary with the launcher's code, or says why there is none. The host never loads it. */
import { SandboxError } from '../../errors.ts';
import { requireFromBin } from '../../paths.ts';

/** Implemented by `bin/isolated-vm.js`. The default ABI is that of the running Node. */
export type LocateAddon = (
  abi?: string,
) =>
  | { state: 'found'; path: string }
  | { state: 'not-installed' }
  | { state: 'no-binary'; folder: string; worksOnNode24: boolean };

export function requireAddon(location: ReturnType<LocateAddon>): string {
  if (location.state === 'found') return location.path;
  if (location.state === 'not-installed') {
    const hint = 'npm left it out. Run `npx sandbox doctor` once, which installs it.';
    throw new SandboxError('BACKEND_UNAVAILABLE', 'isolated-vm is not installed.', hint);
  }
  const message = `isolated-vm has no binary for Node ${process.versions.node} on ${process.platform}-${process.arch}.`;
  const hint = location.worksOnNode24
    ? 'Use Node 24 or 26 from https://nodejs.org/en/download. The `sandbox` command switches to the one that SANDBOX_NODE names.'
    : `Compile it on Node 24, with Python, make and a C++ compiler installed: run \`npm run rebuild\` in ${location.folder}.`;
  throw new SandboxError('BACKEND_UNAVAILABLE', message, hint);
}

let addon: string | undefined;

export function findAddon(): string {
  addon ??= requireAddon(requireFromBin<{ locateAddon: LocateAddon }>('isolated-vm.js').locateAddon());
  return addon;
}
