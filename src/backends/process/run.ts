/** One run in one container: load it, give the agent its job, serve it, and read how it ended. */
import { addAbortListener } from 'node:events';
import type { ServerHttp2Stream } from 'node:http2';
import { listInputs } from '../../broker/files/transfer.ts';
import type { SandboxError } from '../../errors.ts';
import { KB, MB } from '../../units.ts';
import type { Run, RunOutcome } from '../backend.ts';
import { STOP_GRACE_MS, toStopCause } from '../function-end.ts';
import type { Lane } from '../lanes.ts';
import type { CertificateAuthority } from './certificate-authority.ts';
import type { Archive, Container } from './drivers/docker/container.ts';
import type { SandboxConfig } from './drivers/docker/container-options.ts';
import type { ContainerPool } from './drivers/docker/pool.ts';
import { findLikelyCause, toRunEnding } from './ending.ts';
import { buildLaunch } from './launch.ts';
import { LimitMonitor } from './limit-monitor.ts';
import type { AgentJob, EndRequest } from './protocol.ts';
import { HttpProxy } from './proxy.ts';
import { AgentSession, interruptedError } from './session.ts';
import { packSkill } from './skill-archive.ts';
import { explainWriteThroughLink } from './skill-links.ts';

export interface Setting {
  image: string;
  /** Installed dependencies, and the room that they take once unpacked. */
  dependencies?: Archive & { unpackedBytes: number };
  /** The skill has dependencies that are not installed. */
  isUninstalled?: boolean;
  /** It installs dependencies, so no run like it is likely to follow. */
  isInstall?: boolean;
}

/** A file in a tmpfs takes whole pages, and its folders take a little more. */
const FILE_OVERHEAD_BYTES = 6 * KB;
/** Rounded up to this, most skills need the same room, and so share spare containers. */
const LOAD_STEP_BYTES = 16 * MB;

export function toSandboxConfig(
  { container, limits: { memory, disk, files, processes } }: Pick<Run['policy'], 'container' | 'limits'>,
  image: string,
  bytes = 0,
): SandboxConfig {
  const loadBytes = (Math.floor(bytes / LOAD_STEP_BYTES) + 1) * LOAD_STEP_BYTES;
  return { image, runtime: container.runtime, limits: { memory, disk, files, processes }, loadBytes };
}

/** A command line may hold a secret, so it is redacted before it is shortened. */
function describeKilled(
  { count, commands }: NonNullable<EndRequest['killed']>,
  redact: (text: string) => string,
): string {
  const names = commands.map((command) => JSON.stringify(redact(command).slice(0, 80)));
  if (count > names.length) names.push(`and ${count - names.length} more`);
  const subject = count === 1 ? '1 process that was' : `${count} processes that were`;
  return `The sandbox ended ${subject} still running when the skill finished: ${names.join(', ')}. No process outlives its call, so start a server and use it in the same call.`;
}

async function perform(container: Container, run: Run, setting: Setting): Promise<RunOutcome> {
  const { skill, policy, broker, signal } = run;
  const verdict = Promise.withResolvers<{ end: EndRequest; error?: undefined } | { error: SandboxError }>();
  using owned = new DisposableStack();
  let session: AgentSession | undefined;
  /** Once the call is canceled or out of time, that is its verdict, whatever it goes on to do. */
  let stoppedBy: SandboxError | undefined;
  const stop = (error: SandboxError) => {
    const mayReact = error.code === 'TIMEOUT' || error === signal.reason;
    if (mayReact && stoppedBy) return;
    if (!mayReact || owned.disposed || !session?.fireSignal(toStopCause(error))) return verdict.resolve({ error });
    stoppedBy = error;
    owned.use(setTimeout(() => verdict.resolve({ error }), STOP_GRACE_MS));
  };
  using _cancel = addAbortListener(signal, () => stop(signal.reason));
  using watch = new LimitMonitor(policy.limits, stop, (warning) => broker.eventLog.warn(warning));

  const incoming = listInputs(broker.files);
  const files = incoming.files.map(({ path, mode }) => ({ path, mode }));
  const { folders, links: symlinks } = incoming;
  const launch = buildLaunch(
    run,
    [...folders, ...files, ...symlinks].map(({ path }) => path),
  );
  const job: AgentJob = { ...launch, limits: policy.limits, folders, files, symlinks };
  let isOver = false;

  const begin = async (jobStream: ServerHttp2Stream, authority: CertificateAuthority) => {
    container.lost.then((how) => stop(interruptedError(how)));
    for (const warning of container.warnings) broker.eventLog.warn(`The Docker engine says: ${warning}`);
    const proxy = owned.use(new HttpProxy(broker, policy.limits, authority, stop));
    const loading = container.load(setting.dependencies, await packSkill(skill.snapshot, authority.certificate));
    session = new AgentSession({
      run,
      incoming,
      stop,
      async onStart(cpuMs) {
        const loadingCpuMs = await loading;
        if (isOver) throw interruptedError('was stopped');
        await run.onStart?.();
        if (isOver) throw interruptedError('was stopped');
        watch.start(container, cpuMs + loadingCpuMs);
      },
      onProxy: (stream) => proxy.accept(stream),
      onEnd: (end) => verdict.resolve({ end }),
    });
    container.serve = session.serve;
    jobStream.respond();
    jobStream.resume().end(JSON.stringify(job));
    await loading;
  };
  // The certificate library loads while the agent starts.
  const authority = container.launched.then(async () =>
    (await import('./certificate-authority.ts')).getCertificateAuthority(),
  );
  Promise.all([container.ready, authority])
    .then((both) => begin(...both))
    .catch(verdict.reject);

  const given = await verdict.promise.finally(() => {
    isOver = true;
  });
  const outcome = stoppedBy ? { error: stoppedBy } : given;
  // From here on nothing that the container sends is heard.
  container.remove();
  if (outcome.error) return { ending: { kind: 'stopped', error: outcome.error }, usage: watch.usage };
  const { end } = outcome;
  if (end.killed && !end.over) broker.eventLog.warn(describeKilled(end.killed, broker.eventLog.redact));
  const ending = toRunEnding(end, session?.reports ?? [], run);
  if (ending.kind === 'threw' || (ending.kind === 'exited' && ending.exitCode !== 0)) {
    const said = `${broker.stderr.tail}\n${ending.kind === 'threw' ? ending.message : ''}`;
    const likelyCause =
      findLikelyCause(end, said, run, setting.isUninstalled ?? false) ??
      explainWriteThroughLink(job.skillLinks, skill.snapshot, said);
    return { ending, usage: end.usage, likelyCause };
  }
  return { ending, usage: end.usage };
}

export function runInContainer(pool: ContainerPool, run: Run, setting: Setting): Promise<RunOutcome> {
  const { bytes, files } = run.skill.snapshot;
  const room = bytes + (files.size + 1) * FILE_OVERHEAD_BYTES + (setting.dependencies?.unpackedBytes ?? 0);
  const { signal, caller, onScheduled } = run;
  const lane: Lane = setting.isInstall ? 'install' : run.broker.calls.lane;
  const use = { signal, caller, onScheduled, lane, willRecur: !setting.isInstall };
  return pool.use(toSandboxConfig(run.policy, setting.image, room), use, (container) =>
    perform(container, run, setting),
  );
}
