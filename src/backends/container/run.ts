/** One run in one container: load it, give the agent its job, serve it, and read how it ended. */
import { addAbortListener } from 'node:events';
import type { ServerHttp2Stream } from 'node:http2';
import { listIncoming } from '../../broker/files/lending.ts';
import type { SandboxError } from '../../errors.ts';
import { KB, MB } from '../../units.ts';
import type { Run, RunOutcome } from '../backend.ts';
import { GRACE_MS, stopCauseOf } from '../function-end.ts';
import type { Lane } from '../lanes.ts';
import type { Authority } from './authority.ts';
import type { Shape } from './confinement.ts';
import type { Archive, Container } from './container.ts';
import { endingOf, likelyCause } from './ending.ts';
import { launchOf } from './launch.ts';
import { refusedByLink } from './links.ts';
import type { ContainerPool } from './pool.ts';
import type { End, Job } from './protocol.ts';
import { HttpProxy } from './proxy.ts';
import { interrupted, Session } from './session.ts';
import { skillArchive } from './skill-archive.ts';
import { Watch } from './watch.ts';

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
const FILE_OVERHEAD = 6 * KB;
/** Rounded up to this, most skills need the same room, and so share spare containers. */
const ROOM_STEP = 16 * MB;

export function shapeOf(
  { container, limits: { memory, disk, files, processes } }: Pick<Run['policy'], 'container' | 'limits'>,
  image: string,
  bytes = 0,
): Shape {
  const loadBytes = (Math.floor(bytes / ROOM_STEP) + 1) * ROOM_STEP;
  return { image, runtime: container.runtime, limits: { memory, disk, files, processes }, loadBytes };
}

/** A command line may hold a secret, so it is redacted before it is shortened. */
function describeKilled({ count, commands }: NonNullable<End['killed']>, redact: (text: string) => string): string {
  const names = commands.map((command) => JSON.stringify(redact(command).slice(0, 80)));
  if (count > names.length) names.push(`and ${count - names.length} more`);
  const subject = count === 1 ? '1 process that was' : `${count} processes that were`;
  return `The sandbox ended ${subject} still running when the skill finished: ${names.join(', ')}. No process outlives its call, so start a server and use it in the same call.`;
}

async function perform(container: Container, run: Run, setting: Setting): Promise<RunOutcome> {
  const { skill, policy, broker, signal } = run;
  const verdict = Promise.withResolvers<{ end: End; error?: undefined } | { error: SandboxError }>();
  using owned = new DisposableStack();
  let session: Session | undefined;
  /** Once the call is canceled or out of time, that is its verdict, whatever it goes on to do. */
  let stoppedBy: SandboxError | undefined;
  const stop = (error: SandboxError) => {
    const mayReact = error.code === 'TIMEOUT' || error === signal.reason;
    if (mayReact && stoppedBy) return;
    if (!mayReact || owned.disposed || !session?.fireSignal(stopCauseOf(error))) return verdict.resolve({ error });
    stoppedBy = error;
    owned.use(setTimeout(() => verdict.resolve({ error }), GRACE_MS));
  };
  using _cancel = addAbortListener(signal, () => stop(signal.reason));
  using watch = new Watch(policy.limits, stop, (warning) => broker.journal.warn(warning));

  const incoming = listIncoming(broker.files);
  const files = incoming.files.map(({ path, mode }) => ({ path, mode }));
  const { folders, links: symlinks } = incoming;
  const launch = launchOf(
    run,
    [...folders, ...files, ...symlinks].map(({ path }) => path),
  );
  const job: Job = { ...launch, limits: policy.limits, folders, files, symlinks };
  let isOver = false;

  const begin = async (jobStream: ServerHttp2Stream, authority: Authority) => {
    container.lost.then((how) => stop(interrupted(how)));
    for (const warning of container.warnings) broker.journal.warn(`The Docker engine says: ${warning}`);
    const proxy = owned.use(new HttpProxy(broker, policy.limits, authority, stop));
    const loading = container.load(setting.dependencies, await skillArchive(skill.snapshot, authority.certificate));
    session = new Session({
      run,
      incoming,
      stop,
      async onStart(cpuMs) {
        const loadingCpuMs = await loading;
        if (isOver) throw interrupted('was stopped');
        await run.onStart?.();
        if (isOver) throw interrupted('was stopped');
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
  const authority = container.launched.then(async () => (await import('./authority.ts')).currentAuthority());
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
  if (end.killed && !end.over) broker.journal.warn(describeKilled(end.killed, broker.journal.redact));
  const ending = endingOf(end, session?.reports ?? [], run);
  if (ending.kind === 'threw' || (ending.kind === 'exited' && ending.exitCode !== 0)) {
    const said = `${broker.stderr.tail}\n${ending.kind === 'threw' ? ending.message : ''}`;
    broker.journal.cause ??= likelyCause(end, said, run, setting.isUninstalled ?? false);
    broker.journal.cause ??= refusedByLink(job.links, skill.snapshot, said);
  }
  return { ending, usage: end.usage };
}

export function runInContainer(pool: ContainerPool, run: Run, setting: Setting): Promise<RunOutcome> {
  const { bytes, files } = run.skill.snapshot;
  const room = bytes + (files.size + 1) * FILE_OVERHEAD + (setting.dependencies?.unpackedBytes ?? 0);
  const { signal, caller, onScheduled } = run;
  const lane: Lane = setting.isInstall ? 'install' : run.broker.calls.lane;
  const use = { signal, caller, onScheduled, lane, willRecur: !setting.isInstall };
  return pool.use(shapeOf(run.policy, setting.image, room), use, (container) => perform(container, run, setting));
}
