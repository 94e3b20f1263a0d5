/** `sandbox doctor`. It starts a real worker, and reports what it finds rather than what should be. */
import { tmpdir } from 'node:os';
import { getProxyForUrl } from 'proxy-from-env';
import type { Finding } from '../backends/backend.ts';
import { diagnoseBackends } from '../backends/backends.ts';
import { removeAbandonedTempDirs, TempFiles } from '../broker/files/temp-files.ts';
import { describeCause, SandboxError } from '../errors.ts';
import { Store } from '../store/store.ts';
import { formatColumns, formatJson } from './terminal.ts';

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

export async function doctorCommand({ json, state }: { json?: boolean; state?: string }): Promise<number> {
  const [preferred = [], ...fallbacks] = await diagnoseBackends();
  const findings = [...preferred, await checkTempDir(), await checkState(state), checkNetwork(), ...fallbacks.flat()];
  const ok = findings.every(({ state }) => state !== 'failed');
  const rows = findings.map(({ name, state, detail, fix }): [string, string[]] => [
    `${state.padEnd(9)}${name}`,
    fix ? [detail, `Fix: ${fix}`] : [detail],
  ]);
  process.stdout.write(json ? formatJson({ ok, findings }) : formatColumns(rows));
  return ok ? 0 : 1;
}
