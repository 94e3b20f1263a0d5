/** Stops the stage in good order, and goes through what it has left behind. */
import { spawn } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { setTimeout } from 'node:timers/promises';
import type { Ledger } from './ledger.ts';
import type { Family } from './processes.ts';
import { SANDBOX, type Stage } from './stage.ts';

/** A killed host's janitor may wait for a minute. */
const GRACE_MS = 70_000;

async function whatStays(list: () => Promise<string[]> | string[]): Promise<string[]> {
  for (const end = Date.now() + GRACE_MS; Date.now() < end && (await list()).length > 0; ) await setTimeout(500);
  return list();
}

export async function audit(stage: Stage, family: Family, ledger: Ledger): Promise<void> {
  family.living();
  await Promise.all([...stage.members.keys()].map((name) => stage.stop(name, 'SIGTERM')));
  const containers = await whatStays(async () =>
    (await stage.daemon.docker.listContainers({ all: true })).map(({ Id, State }) => `container ${Id}, ${State}`),
  );
  await stage[Symbol.asyncDispose]();
  const processes = await whatStays(() => family.living().map(({ pid, command }) => `process ${pid}: ${command}`));
  for (const left of [...containers, ...processes, ...readdirSync(stage.at('tmp'))]) ledger.note('left', left);

  for (const side of ['local', 'fleet']) {
    const args = [SANDBOX, 'executions', 'export', '--state', stage.at(`state-${side}`)];
    const { stdout } = spawn(process.execPath, args, { stdio: ['ignore', 'pipe', 'inherit'] });
    for await (const line of createInterface({ input: stdout })) ledger.record(JSON.parse(line));
  }
  for (const name of readdirSync(stage.at('.')).filter((one) => /^(state-|redis$)/.test(one))) {
    for (const entry of readdirSync(stage.at(name), { recursive: true, withFileTypes: true })) {
      const path = join(entry.parentPath, entry.name);
      ledger.search(path, entry.isFile() ? Buffer.concat([Buffer.from(path), readFileSync(path)]) : path);
    }
  }
  ledger.search("the engine's log", readFileSync(stage.at('engine/log')));
  ledger.close();
}
