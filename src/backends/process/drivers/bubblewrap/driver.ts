/** The bubblewrap driver: each sandbox is a set of Linux namespaces that shows the host's programs, read-only. */
import { realpath } from 'node:fs/promises';
import { isWithin } from '../../../../paths.ts';
import { loadPolicy } from '../../../../policy/load.ts';
import { requireBubblewrap } from '../../../bubblewrap.ts';
import { requireProgram } from '../../../required-program.ts';
import type { Driver, SandboxConfig } from '../../driver.ts';
import { findHostPrograms } from './host-programs.ts';
import { expandHome } from './policy-mounts.ts';
import { NativeSandbox } from './sandbox.ts';
import type { NativeHost } from './spawn.ts';
import { suggestProgram } from './wording.ts';

/** After this long the host's programs are looked up again, so that a server finds those installed since its start. */
const HOST_MAX_AGE_MS = 10_000;

async function lookUpHost(stateDir: string): Promise<NativeHost> {
  const [bubblewrap, programs] = await Promise.all([requireBubblewrap(), findHostPrograms()]);
  return { bubblewrap, programs, stateDir };
}
/** A fleet's worker probes every second, which must not start a sandbox, or a download, each time. */
const FAILED_PROBE_MAX_AGE_MS = 60_000;

/** A review needs strace, in a version that has `-Y`. */
async function addStrace(host: NativeHost): Promise<NativeHost> {
  const path = await realpath(await requireProgram({ name: 'strace', command: 'strace', minVersion: '5.15' }));
  const { mounts, links } = host.programs;
  const isMounted = mounts.some((mount) => isWithin(mount, path));
  const added = { mounts: isMounted ? mounts : [...mounts, path], links: new Map(links).set('strace', path) };
  return { ...host, programs: { ...host.programs, ...added } };
}

export function createBubblewrapDriver(stateDir: string): Driver {
  const sandboxes = new Set<NativeSandbox>();
  let host: Promise<NativeHost> | undefined;
  let refreshAt = 0;
  let lastProbe: { result: Promise<void>; expiresAt: number } | undefined;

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
    const sandbox = new NativeSandbox(config.isTraced ? findHost().then(addStrace) : findHost(), config);
    sandboxes.add(sandbox);
    sandbox.removed.then(() => sandboxes.delete(sandbox));
    return sandbox;
  }

  async function startEmptySandbox(): Promise<void> {
    const { id } = (await findHost()).programs;
    const sandbox = take({ image: id, settings: loadPolicy('strict').settings, loadBytes: 0 });
    await sandbox.ready.finally(() => sandbox.remove());
  }

  return {
    wording: {
      sandbox: 'sandbox',
      missingLibraryHint: "The native backend uses the host's libraries. Install the package that has it on the host.",
      suggestProgram: async (name, settings) => suggestProgram(name, settings, (await findHost()).programs),
    },
    bindsPackages: true,
    mountsOverlays: true,
    resolveImage: async () => (await findHost()).programs.id,
    listHostPaths: async ({ native }) => [
      ...(await findHost()).programs.mounts,
      ...(native?.mounts ?? []).map(expandHome),
    ],
    take,
    /** The backend depends on no service, so once one sandbox has started, later probes succeed at once. */
    async probe() {
      if (!lastProbe || performance.now() > lastProbe.expiresAt)
        lastProbe = { result: startEmptySandbox(), expiresAt: performance.now() + FAILED_PROBE_MAX_AGE_MS };
      await lastProbe.result;
      lastProbe.expiresAt = Number.POSITIVE_INFINITY;
    },
    async close() {
      for (const sandbox of sandboxes) sandbox.remove();
      await Promise.all(Array.from(sandboxes, ({ removed }) => removed));
    },
  };
}
