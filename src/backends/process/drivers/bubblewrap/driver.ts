/** The bubblewrap driver: each sandbox is a set of Linux namespaces that shows the host's programs, read-only. */

import { loadPolicy } from '../../../../policy/load.ts';
import { requireBubblewrap } from '../../../bubblewrap.ts';
import type { Driver, SandboxConfig } from '../../driver.ts';
import { findHostPrograms } from './host-programs.ts';
import { NativeSandbox } from './sandbox.ts';
import type { NativeHost } from './spawn.ts';

/** After this long the host's programs are looked up again, so that a server finds those installed since its start. */
const HOST_MAX_AGE_MS = 10_000;

export function createBubblewrapDriver(stateDir: string): Driver {
  const sandboxes = new Set<NativeSandbox>();
  let lookup: { host: Promise<NativeHost>; startedAt: number } | undefined;
  let hasWorked = false;

  function findHost(): Promise<NativeHost> {
    if (!lookup || performance.now() - lookup.startedAt > HOST_MAX_AGE_MS) {
      const found = Promise.all([requireBubblewrap(), findHostPrograms()]);
      const host = found.then(([bubblewrap, programs]) => ({ bubblewrap, programs, stateDir }));
      lookup = { host, startedAt: performance.now() };
    }
    return lookup.host;
  }

  function take(config: SandboxConfig): NativeSandbox {
    const sandbox = new NativeSandbox(lookup?.host ?? findHost(), config);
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
