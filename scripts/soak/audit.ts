/** Shuts the soak's deployment down, and checks what it left behind. */
import { execFileSync, spawn, spawnSync } from 'node:child_process';
import { existsSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { basename, join } from 'node:path';
import { createInterface } from 'node:readline';
import { setTimeout } from 'node:timers/promises';
import { type Deployment, SANDBOX } from './deployment.ts';
import { readFiles } from './files.ts';
import type { Ledger } from './ledger.ts';
import { kill, type ProcessTracker } from './processes.ts';

/** The reaper process of a killed host may wait for a minute. */
const GRACE_MS = 70_000;

async function findLeftovers(list: () => Promise<string[]> | string[]): Promise<string[]> {
  for (const end = Date.now() + GRACE_MS; Date.now() < end && (await list()).length > 0; ) await setTimeout(500);
  return list();
}

/**
 * An engine that is killed while it starts a container forgets it, and leaves its own shim, runc and mounts. Nothing of the
 * image has run in it, and no client of the engine can see it. Any other process is left for the audit to find.
 */
async function removeOrphans(deployment: Deployment, processes: ProcessTracker): Promise<number> {
  const orphans = processes.living().filter(({ command }) => /^(\S*containerd-shim|runc init)/.test(command));
  await Promise.all(orphans.map(kill));
  const mounts = readFileSync('/proc/mounts', 'utf8').match(/(?<= )\/\S+/g) ?? [];
  for (const mount of mounts.filter((path) => path.startsWith(deployment.at('engine/'))).reverse())
    spawnSync('umount', ['--lazy', mount]);
  return orphans.length;
}

function readCallersFolders(top: string, ledger: Ledger): void {
  const below = (folder: string) => readdirSync(folder).map((name) => join(folder, name));
  for (const folder of existsSync(top) ? below(top).flatMap(below) : [])
    ledger.folder(basename(folder), statSync(folder).isDirectory() ? readFiles(folder) : {});
}

/** Returns how many of its own processes the engine had lost track of. */
export async function audit(deployment: Deployment, tracker: ProcessTracker, ledger: Ledger): Promise<number> {
  tracker.living();
  await Promise.all([...deployment.members.keys()].map((name) => deployment.stop(name, 'SIGTERM')));
  const containers = await findLeftovers(async () => {
    const all = (await deployment.daemon?.docker.listContainers({ all: true })) ?? [];
    return all.map(({ Id, State }) => `container ${Id}, ${State}`);
  });
  await deployment[Symbol.asyncDispose]();
  const orphans = await removeOrphans(deployment, tracker);
  const processes = await findLeftovers(() => tracker.living().map(({ pid, command }) => `process ${pid}: ${command}`));
  for (const left of [...containers, ...processes, ...readdirSync(deployment.at('tmp'))]) ledger.note('left', left);

  for (const side of ['local', 'fleet']) {
    const args = [SANDBOX, 'executions', 'export', '--state', deployment.at(`state-${side}`)];
    const { stdout } = spawn(process.execPath, args, { stdio: ['ignore', 'pipe', 'inherit'] });
    for await (const line of createInterface({ input: stdout })) ledger.record(JSON.parse(line));
    // The next command that deals with change sets finishes, or rolls back, the one that a kill has interrupted.
    execFileSync(process.execPath, [SANDBOX, 'changes', 'list', '--state', deployment.at(`state-${side}`)]);
    readCallersFolders(deployment.at(`state-${side}/files`), ledger);
  }
  for (const name of readdirSync(deployment.at('.')).filter((one) => /^(state-|redis$)/.test(one))) {
    for (const entry of readdirSync(deployment.at(name), { recursive: true, withFileTypes: true })) {
      const path = join(entry.parentPath, entry.name);
      ledger.search(path, entry.isFile() ? Buffer.concat([Buffer.from(path), readFileSync(path)]) : path);
    }
  }
  if (deployment.daemon) ledger.search("the engine's log", readFileSync(deployment.at('engine/log')));
  ledger.close();
  return orphans;
}
