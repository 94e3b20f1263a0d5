/** The bubblewrap driver: each sandbox is a set of Linux namespaces that shows the host's programs, read-only. */
import { realpath } from 'node:fs/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import { toTempDirError } from '../../../../broker/files/temp-files.ts';
import { defaultStateDir, isWithin } from '../../../../paths.ts';
import { SKILL_DIR } from '../../../../sandbox-paths.ts';
import { requireBubblewrap } from '../../../bubblewrap.ts';
import { requireProgram } from '../../../required-program.ts';
import {
  DEFAULT_SETTINGS,
  type Driver,
  type LoadedFile,
  type SandboxConfig,
  type SandboxTemplate,
  type StoredSkill,
} from '../../driver.ts';
import { CallFiles } from './call-files.ts';
import { findHostPrograms } from './host-programs.ts';
import { type HostView, identifyView, planHostView } from './host-view.ts';
import { NodeSnapshot } from './node-snapshot.ts';
import { expandHome } from './policy-mounts.ts';
import { NativeSandbox } from './sandbox.ts';
import { type NativeHost, RUNTIME_SOURCE } from './spawn.ts';
import { createTempFolder, removeTempFolder } from './temp-folders.ts';
import { suggestProgram } from './wording.ts';

/** After this long the host's programs are looked up again, so that a server finds those installed since its start. */
const HOST_MAX_AGE_MS = 10_000;
/** The lookup keeps the event loop busy, so the call that prompts it gets to start first. */
const REFRESH_DELAY_MS = 100;

async function lookUpHost(): Promise<NativeHost> {
  const [bubblewrap, programs] = await Promise.all([requireBubblewrap(), findHostPrograms()]);
  return { bubblewrap, programs };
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

export function createBubblewrapDriver(): Driver {
  const sandboxes = new Set<NativeSandbox>();
  const snapshot = new NodeSnapshot();
  const closed = new AbortController();
  /** The work on stored skills that is under way. */
  const pending = new Set<Promise<unknown>>();
  let host: Promise<NativeHost> | undefined;
  let refreshAt = 0;
  let lastProbe: { result: Promise<void>; expiresAt: number } | undefined;

  /** Only the first lookup is waited for. One that fails is repeated by the next call. */
  function findHost(): Promise<NativeHost> {
    if (host && performance.now() < refreshAt) return host;
    refreshAt = performance.now() + HOST_MAX_AGE_MS;
    const lookup = host ? sleep(REFRESH_DELAY_MS, undefined, { ref: false }).then(lookUpHost) : lookUpHost();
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

  function start(found: NativeHost, view: HostView, config: SandboxConfig): NativeSandbox {
    const sandbox = new NativeSandbox({ ...found, snapshot: snapshot.find() }, view, config);
    sandboxes.add(sandbox);
    sandbox.removed.then(() => sandboxes.delete(sandbox));
    return sandbox;
  }

  async function createTemplate(config: SandboxConfig): Promise<SandboxTemplate> {
    const found = await (config.isTraced ? findHost().then(addStrace) : findHost());
    const { bubblewrap, programs } = found;
    const view = await planHostView(programs, config);
    const { settings, packagesDir, skillDir, isTraced = false, workspace, overlayOf } = config;
    const viewId = workspace || overlayOf ? undefined : identifyView(view, [RUNTIME_SOURCE, packagesDir, skillDir]);
    const { memory, disk, processes } = settings.limits;
    const fixed = [bubblewrap, [...programs.links], programs.python, memory, disk, processes, isTraced];
    return { key: viewId && viewId + JSON.stringify(fixed), start: () => start(found, view, config) };
  }

  function track<Value>(work: Promise<Value>): Promise<Value> {
    const settled: Promise<unknown> = work.catch(() => {}).then(() => pending.delete(settled));
    pending.add(settled);
    return work;
  }

  async function storeSkill(files: Iterable<LoadedFile>): Promise<StoredSkill> {
    const root = createTempFolder();
    const written = new CallFiles(root);
    try {
      await written.writeAll(files, closed.signal);
      return { dir: written.makeDir(SKILL_DIR), remove: () => track(removeTempFolder(root)) };
    } catch (error) {
      await removeTempFolder(root);
      throw toTempDirError(error);
    }
  }

  async function startEmptySandbox(): Promise<void> {
    const { id } = (await findHost()).programs;
    const template = await createTemplate({
      image: id,
      settings: DEFAULT_SETTINGS,
      stateDir: defaultStateDir(),
      loadBytes: 0,
    });
    const sandbox = template.start();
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
    // A sandbox takes about as long to start as three short scripts take to run.
    sparesPerKey: 3,
    createTemplate,
    storeSkill: (files) => track(storeSkill(files)),
    /** The backend depends on no service, so once one sandbox has started, later probes succeed at once. */
    async probe() {
      if (!lastProbe || performance.now() > lastProbe.expiresAt)
        lastProbe = { result: startEmptySandbox(), expiresAt: performance.now() + FAILED_PROBE_MAX_AGE_MS };
      await lastProbe.result;
      lastProbe.expiresAt = Number.POSITIVE_INFINITY;
    },
    async close() {
      closed.abort();
      for (const sandbox of sandboxes) sandbox.remove();
      await Promise.all(Array.from(sandboxes, ({ removed }) => removed));
      await Promise.all([...pending, snapshot.building]);
    },
  };
}
