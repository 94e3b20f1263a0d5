/** `sandbox doctor`. It starts a real worker, and reports what it finds rather than what should be. */
import { tmpdir } from 'node:os';
import { getProxyForUrl } from 'proxy-from-env';
import { WorkerPool } from '../backends/isolate/pool.ts';
import { ContentStore, sweepAbandoned } from '../broker/files/store.ts';
import { causeOf, SandboxError } from '../errors.ts';
import { columns, toJson } from './terminal.ts';

interface Finding {
  name: string;
  /** `failed` means that no skill can run. */
  state: 'ok' | 'missing' | 'failed';
  detail: string;
  fix?: string;
}

function jailFix(problem: string): string {
  if (process.platform !== 'linux') return 'For hostile skills, run the sandbox in a Linux virtual machine.';
  if (problem.includes('not installed'))
    return 'Install it: `apt install bubblewrap`, `dnf install bubblewrap` or `apk add bubblewrap`.';
  return 'Allow unprivileged user namespaces (sysctl user.max_user_namespaces). On Ubuntu, give bwrap an AppArmor profile that permits "userns". In a container, its seccomp profile must permit them.';
}

async function examineIsolate(): Promise<Finding[]> {
  const pool = new WorkerPool({ size: 1, staysUp: false });
  try {
    await pool.use('', { reuse: 'never', jail: 'auto' }, new AbortController().signal, async () => {});
    const problem = pool.jailProblem;
    return [
      {
        name: 'isolate',
        state: 'ok',
        detail: `A new V8 isolate for each call, in a worker process with an empty environment (Node ${process.version}).`,
      },
      problem
        ? {
            name: 'jail',
            state: 'missing',
            detail: `${problem}. A flaw in V8 would give a skill all of your rights.`,
            fix: jailFix(problem),
          }
        : { name: 'jail', state: 'ok', detail: 'Workers run in bubblewrap, with no network and none of your files.' },
      process.platform === 'linux'
        ? { name: 'limits', state: 'ok', detail: "The host watches each worker's time and memory, peaks included." }
        : {
            name: 'limits',
            state: 'missing',
            detail: 'Memory is sampled ten times a second, so a short peak can pass unseen.',
            fix: 'Run on Linux.',
          },
    ];
  } catch (error) {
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

async function examineTemp(): Promise<Finding> {
  const store = new ContentStore();
  try {
    store.write(0, 0, Buffer.from('probe'));
    await sweepAbandoned();
    return { name: 'files', state: 'ok', detail: `Working directories go in ${tmpdir()}, under a quota.` };
  } catch (error) {
    return {
      name: 'files',
      state: 'failed',
      detail: causeOf(error),
      fix: 'Set TMPDIR to a folder that you can write to.',
    };
  } finally {
    await store.remove();
  }
}

function examineNetwork(): Finding {
  // Only the proxy's host is shown, since its URL may hold a password.
  const proxy = URL.parse(getProxyForUrl('https://example.com'))?.host;
  return {
    name: 'network',
    state: 'ok',
    detail: `Every request is decided by the policy, and goes ${proxy ? `through the proxy ${proxy}` : 'straight to a checked address'}.`,
  };
}

export async function doctorCommand({ json }: { json?: boolean }): Promise<number> {
  const container: Finding = {
    name: 'container',
    state: 'missing',
    detail: 'This release has no container backend, so Python and shell skills are refused.',
  };
  const findings = [...(await examineIsolate()), await examineTemp(), examineNetwork(), container];
  const ok = findings.every(({ state }) => state !== 'failed');
  const rows = findings.map(({ name, state, detail, fix }): [string, string[]] => [
    `${state.padEnd(9)}${name}`,
    fix ? [detail, `Fix: ${fix}`] : [detail],
  ]);
  process.stdout.write(json ? toJson({ ok, findings }) : columns(rows));
  return ok ? 0 : 1;
}
