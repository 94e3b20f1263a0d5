/** Tests each protection on this machine instead of assuming that it works. */
import { writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import type { Finding } from '../backends/backend.ts';
import { diagnoseBackends } from '../backends/backends.ts';
import { removeAbandonedTempDirs, TempFiles } from '../broker/files/temp-files.ts';
import { findProxy, formatProxy } from '../broker/transport/proxy-settings.ts';
import { abbreviateList } from '../display-text.ts';
import { describeCause, getErrorMessage, SandboxError } from '../errors.ts';
import { type FolderStatus, inspectAgentFolders } from '../install/agent-folders.ts';
import { describeFolder, listFixes } from '../install/describe-folders.ts';
import { readGrantsText } from '../install/grants-file.ts';
import type { PolicySettings } from '../policy/settings.ts';
import { Store } from '../store/store.ts';

async function checkTempDir(): Promise<Finding> {
  const files = new TempFiles();
  try {
    await writeFile(files.pathOf(0), 'probe');
    await removeAbandonedTempDirs();
    return { name: 'files', state: 'ok', detail: `Skills' working directories are in ${tmpdir()}, with a quota.` };
  } catch (error) {
    return { name: 'files', state: 'failed', detail: describeCause(error), fix: 'Set TMPDIR to a writable directory.' };
  } finally {
    await files.remove();
  }
}

async function checkState(dir: string | undefined): Promise<Finding> {
  const store = new Store(dir);
  try {
    store.database.verify();
    store.database.requireSpace();
    const { inMemoryReason } = store.database;
    return inMemoryReason
      ? { name: 'state', state: 'missing', detail: `Nothing is saved: ${inMemoryReason}.`, fix: 'Set SANDBOX_STATE.' }
      : { name: 'state', state: 'ok', detail: `History, approvals and added skills are in ${store.dir}.` };
  } catch (error) {
    if (!(error instanceof SandboxError)) throw error;
    return { name: 'state', state: 'failed', detail: error.message, fix: error.hint };
  } finally {
    await store.close();
  }
}

async function checkAgentFolders(dir: string | undefined): Promise<Finding> {
  const store = new Store(dir);
  let folders: FolderStatus[];
  try {
    folders = await inspectAgentFolders(store);
    for (const { name, digest } of folders) if (digest) readGrantsText(store, { name, digest });
  } catch (error) {
    if (!(error instanceof SandboxError)) throw error;
    return { name: 'agents', state: 'failed', detail: error.message, fix: error.hint };
  } finally {
    await store.close();
  }
  const groups = [...Map.groupBy(folders, ({ state }) => state)];
  const counts = groups.map(
    ([state, same]) => `${same.length} ${state}: ${abbreviateList(same.map(describeFolder), 5)}.`,
  );
  const isTampered = folders.some(({ state }) => state === 'altered' || state === 'replaced');
  const fix = listFixes(folders).join(' ') || undefined;
  const detail = counts.join(' ') || "No skill is in a coding agent's folder.";
  return { name: 'agents', state: isTampered ? 'failed' : fix ? 'missing' : 'ok', detail, fix };
}

function checkNetwork(): Finding {
  try {
    const proxies = [true, false].flatMap(
      (secure) => findProxy({ secure, host: 'example.com', port: secure ? 443 : 80 }) ?? [],
    );
    const names = [...new Set(proxies.map(formatProxy))].join(' or ');
    const route = names ? `through the proxy ${names}` : 'directly to the address that was checked';
    return { name: 'network', state: 'ok', detail: `The policy checks every request, which then goes ${route}.` };
  } catch (error) {
    return {
      name: 'network',
      state: 'failed',
      detail: `${getErrorMessage(error)}.`,
      fix: 'Correct or unset that variable.',
    };
  }
}

export interface DoctorReport {
  /** False if any finding is `failed`. */
  ok: boolean;
  findings: Finding[];
}

export async function doctor(settings: PolicySettings, state: string | undefined): Promise<DoctorReport> {
  const [preferred = [], ...fallbacks] = await diagnoseBackends(settings);
  const stored = await checkState(state);
  const agents = stored.state === 'failed' ? [] : [await checkAgentFolders(state)];
  const findings = [...preferred, await checkTempDir(), stored, checkNetwork(), ...fallbacks.flat(), ...agents];
  return { ok: findings.every(({ state }) => state !== 'failed'), findings };
}
