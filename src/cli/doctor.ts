/** `sandbox doctor`. It starts a real worker, and reports what it finds rather than what should be. */
import { tmpdir } from 'node:os';
import { getProxyForUrl } from 'proxy-from-env';
import { NoJailError } from '../backends/isolate/jail.ts';
import { WorkerPool } from '../backends/isolate/pool.ts';
import { findBubblewrap } from '../backends/isolate/spawn.ts';
import { createDockerClient, toEngineError, withTimeout } from '../backends/process/drivers/docker/engine.ts';
import { DEFAULT_IMAGE, inspectImage } from '../backends/process/drivers/docker/image.ts';
import { removeAbandonedTempDirs, TempFiles } from '../broker/files/temp-files.ts';
import { describeCause, SandboxError } from '../errors.ts';
import { Store } from '../store/store.ts';
import { formatColumns, formatJson } from './terminal.ts';

interface Finding {
  name: string;
  /** `failed` means that no skill can run. */
  state: 'ok' | 'missing' | 'failed';
  detail: string;
  fix?: string;
}

interface EngineInfo {
  ServerVersion: string;
  MemoryLimit: boolean;
  CpuCfsQuota: boolean;
  PidsLimit: boolean;
  SecurityOptions?: string[];
  Runtimes?: object;
}

function bubblewrapFinding(problem: string | undefined): Finding {
  const name = 'bubblewrap';
  if (!problem)
    return { name, state: 'ok', detail: 'Workers also have their own namespaces, with none of your files.' };
  return {
    name,
    state: 'missing',
    detail: `${problem}. Workers run under seccomp alone, and "jail: required" refuses every call.`,
    fix: findBubblewrap()
      ? 'Allow unprivileged user namespaces (sysctl user.max_user_namespaces). On Ubuntu, give bwrap an AppArmor profile that permits "userns". In a container, its seccomp profile must permit them.'
      : 'Install it: `apt install bubblewrap`, `dnf install bubblewrap` or `apk add bubblewrap`.',
  };
}

async function checkIsolate(hasEngine: boolean): Promise<Finding[]> {
  const pool = new WorkerPool({ size: 1, staysUp: false });
  try {
    await pool.use('', { reuse: 'never', jail: 'auto' }, new AbortController().signal, async () => {});
    return [
      {
        name: 'isolate',
        state: 'ok',
        detail: `A new V8 isolate for each call, in a worker process with an empty environment (Node ${process.version}).`,
      },
      {
        name: 'jail',
        state: 'ok',
        detail: 'Workers run under a seccomp filter: they can open no file or socket, and start or signal no process.',
      },
      bubblewrapFinding(pool.jails.bubblewrapProblem),
      { name: 'limits', state: 'ok', detail: "The host watches each worker's time and memory, peaks included." },
    ];
  } catch (error) {
    if (error instanceof NoJailError) {
      const detail = `JavaScript skills and schema checks need a container, because ${error.reason}.`;
      return [{ name: 'jail', state: hasEngine ? 'missing' : 'failed', detail, fix: error.hint }];
    }
    if (!(error instanceof SandboxError)) throw error;
    return [
      {
        name: 'isolate',
        state: 'failed',
        detail: error.message,
        fix: 'Install the package again, with Node 24 or later.',
      },
    ];
  } finally {
    await pool.close();
  }
}

async function checkTempDir(): Promise<Finding> {
  const store = new TempFiles();
  try {
    store.write(0, 0, Buffer.from('probe'));
    await removeAbandonedTempDirs();
    return { name: 'files', state: 'ok', detail: `Working directories go in ${tmpdir()}, under a quota.` };
  } catch (error) {
    return {
      name: 'files',
      state: 'failed',
      detail: describeCause(error),
      fix: 'Set TMPDIR to a folder that you can write to.',
    };
  } finally {
    await store.remove();
  }
}

async function checkState(folder: string | undefined): Promise<Finding> {
  const store = new Store(folder);
  try {
    store.database.verify();
    store.database.requireSpace();
    const { inMemoryReason: whyInMemory } = store.database;
    return whyInMemory
      ? { name: 'state', state: 'missing', detail: `Nothing is kept: ${whyInMemory}.`, fix: 'Set SANDBOX_STATE.' }
      : { name: 'state', state: 'ok', detail: `History, approvals and added skills are in ${store.dir}.` };
  } catch (error) {
    if (!(error instanceof SandboxError)) throw error;
    return { name: 'state', state: 'failed', detail: error.message, fix: error.hint };
  } finally {
    await store.close();
  }
}

function checkNetwork(): Finding {
  // Only the proxy's host is shown, since its URL may hold a password.
  const proxy = URL.parse(getProxyForUrl('https://example.com'))?.host;
  return {
    name: 'network',
    state: 'ok',
    detail: `Every request is decided by the policy, and goes ${proxy ? `through the proxy ${proxy}` : 'straight to a checked address'}.`,
  };
}

async function checkContainers(): Promise<Finding[]> {
  try {
    const docker = createDockerClient();
    const info = await (docker.info as (options: object) => Promise<EngineInfo>)(withTimeout());
    const hasSeccomp = info.SecurityOptions?.some(
      (option) => /name=seccomp/.test(option) && !/unconfined/.test(option),
    );
    const lacking = Object.entries({
      memory: info.MemoryLimit,
      CPU: info.CpuCfsQuota,
      processes: info.PidsLimit,
      'system calls': hasSeccomp,
    });
    const unlimited = lacking.filter(([, has]) => !has).map(([name]) => name);
    const engine = `Docker ${info.ServerVersion}, with the runtimes ${Object.keys(info.Runtimes ?? {}).join(', ')}`;
    return [
      unlimited.length === 0
        ? {
            name: 'container',
            state: 'ok',
            detail: `${engine}. A new container for each call, with no network interface.`,
          }
        : {
            name: 'container',
            state: 'missing',
            detail: `${engine}, cannot limit ${unlimited.join(' or ')}.`,
            fix: 'Turn on cgroups and seccomp. A rootless engine needs cgroup v2.',
          },
      (await inspectImage(docker, DEFAULT_IMAGE))
        ? { name: 'image', state: 'ok', detail: `The engine has ${DEFAULT_IMAGE}.` }
        : {
            name: 'image',
            state: 'missing',
            detail: `The first call that needs ${DEFAULT_IMAGE} will build it.`,
            fix: 'Run `sandbox image build`.',
          },
    ];
  } catch (error) {
    const { message, hint } = toEngineError(error);
    return [
      { name: 'container', state: 'missing', detail: `${message} Python and shell skills cannot run.`, fix: hint },
    ];
  }
}

export async function doctorCommand({ json, state }: { json?: boolean; state?: string }): Promise<number> {
  const containerFindings = await checkContainers();
  const hasEngine = containerFindings.some(({ name, state }) => name === 'container' && state === 'ok');
  const findings = [
    ...(await checkIsolate(hasEngine)),
    await checkTempDir(),
    await checkState(state),
    checkNetwork(),
    ...containerFindings,
  ];
  const ok = findings.every(({ state }) => state !== 'failed');
  const rows = findings.map(({ name, state, detail, fix }): [string, string[]] => [
    `${state.padEnd(9)}${name}`,
    fix ? [detail, `Fix: ${fix}`] : [detail],
  ]);
  process.stdout.write(json ? formatJson({ ok, findings }) : formatColumns(rows));
  return ok ? 0 : 1;
}
