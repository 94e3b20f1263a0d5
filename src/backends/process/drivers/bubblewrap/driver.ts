/** The bubblewrap driver: each sandbox is a set of Linux namespaces that shows the host's programs, read-only. */

import { loadPolicy } from '../../../../policy/load.ts';
import { requireBubblewrap } from '../../../bubblewrap.ts';
import type { Driver, SandboxConfig } from '../../driver.ts';
import { findHostPrograms } from './host-programs.ts';
import { NativeSandbox } from './sandbox.ts';
import type { NativeHost } from './spawn.ts';

/** After this long the host's programs are looked up again, so that a server finds those installed since its start. */
const HOST_MAX_AGE_MS = 10_000;

async function lookUpHost(stateDir: string): Promise<NativeHost> {
  const [bubblewrap, programs] = await Promise.all([requireBubblewrap(), findHostPrograms()]);
  return { bubblewrap, programs, stateDir };
}

export function createBubblewrapDriver(stateDir: string): Driver {
  const sandboxes = new Set<NativeSandbox>();
  let host: Promise<NativeHost> | undefined;
  let refreshAt = 0;
  let hasWorked = false;

  /** Only the first lookup is waited for. One that fails is repeated by the next call. */
  function findHost(): Promise<NativeHost> {
    if (host && performance.now() < refreshAt) return host;
    refreshAt = performance.now() + HOST_MAX_AGE_MS;
    const lookup = lookUpHost(stateDir);
    host ??= lookup;
    lookup.then(
      () => {
        host = lookup;
      },
      () => {
        host = undefined;
      },
    );
    return host;
  }

  function take(config: SandboxConfig): NativeSandbox {
    const sandbox = new NativeSandbox(findHost(), config);
    sandboxes.add(sandbox);
    sandbox.removed.then(() => sandboxes.delete(sandbox));
    return sandbox;
  }

  return {
    wording: {
      sandbox: 'sandbox',
      missingProgramHint:
        'Install it on this machine. If it is outside /usr, add its folder to native.mounts in the policy.',
    },
    bindsPackages: true,
    resolveImage: async () => (await findHost()).programs.id,
    take,
    /** The backend depends on no service, so once one sandbox has started, later probes succeed at once. */
    async probe() {
      if (hasWorked) return;
      const { id } = (await findHost()).programs;
      const sandbox = take({ image: id, settings: loadPolicy('strict').settings, loadBytes: 0 });
      await sandbox.ready.finally(() => sandbox.remove());
      hasWorked = true;
    },
    async close() {
      for (const sandbox of sandboxes) sandbox.remove();
      await Promise.all(Array.from(sandboxes, ({ removed }) => removed));
    },
  };
}
