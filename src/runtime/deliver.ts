/** Decides what becomes of the files that a call leaves in its working directory. */
import { accessSync, constants, existsSync, statSync } from 'node:fs';
import { mkdtemp } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import type { Broker } from '../broker/broker.ts';
import type { Meta, Result } from '../broker/envelope.ts';
import type { BroughtIn } from '../broker/files/bring-in.ts';
import { findChanges } from '../broker/files/changes.ts';
import { type Guard, realPathOf, saveOut } from '../broker/files/save-out.ts';
import { takeStock } from '../broker/files/stock.ts';
import { WORKDIR } from '../broker/files/tree.ts';
import { causeOf, SandboxError } from '../errors.ts';
import type { Host, Job } from './execution.ts';
import { type Kept, saveKept } from './kept.ts';
import { offLimits } from './off-limits.ts';

/** Found out before the run, so that no work is done only to be lost. */
export function requireWritable(outDir: string): void {
  let nearest = resolve(outDir);
  while (!existsSync(nearest)) nearest = dirname(nearest);
  try {
    if (!statSync(nearest).isDirectory()) throw new Error('a file is in its way');
    accessSync(nearest, constants.W_OK);
  } catch (error) {
    throw new SandboxError(
      'INVALID_INPUT',
      `Files cannot be saved to ${outDir}: ${causeOf(error)}.`,
      'Give --out a folder that you can write to.',
    );
  }
}

export interface Delivery {
  broker: Broker;
  brought: BroughtIn[];
  kept: Kept[];
  isStopped: boolean;
  result: Result;
}

/** Someone who works inside a skill's folder has not asked for its files to go there, and should not lose them. */
async function awayFrom(isGuarded: Guard, folder: string | undefined): Promise<string | undefined> {
  return folder && isGuarded(await realPathOf(folder)) ? mkdtemp(join(tmpdir(), 'sandbox-out-')) : folder;
}

export async function deliverFiles(host: Host, job: Job, delivery: Delivery): Promise<Pick<Meta, 'files' | 'outDir'>> {
  const { broker, brought, kept, isStopped, result } = delivery;
  const { call, meta } = job.execution;
  const { journal } = broker;
  const { error, skillCode } = result;
  const isProvisional = error && job.isProvisional?.({ code: error.code, message: error.message, skillCode });
  const stock = await takeStock(broker.files, WORKDIR, journal);
  const saved = kept.length > 0 && !isProvisional ? await saveKept(job, kept, { ...delivery, stock }) : [];
  const changes = findChanges(stock, brought, kept.find(({ root }) => root === WORKDIR)?.loaded);
  await broker.study?.onFiles(changes.files);
  const files = changes.files.map(({ path, bytes, sha256 }) => ({ path, bytes, sha256 }));
  if (changes.removed.length > 0) {
    const names = JSON.stringify(changes.removed.slice(0, 20)).slice(1, -1);
    journal.warn(`The skill removed its copy of ${changes.removed.length} of your files. Yours remain: ${names}.`);
  }
  if (files.length === 0) return { files, outDir: null };
  const discard = (why: string) => {
    journal.warn(`The files that the skill wrote were discarded: ${why}.`);
    return { files, outDir: null };
  };
  if (isStopped) return discard('it was stopped, so they may be incomplete');
  if (isProvisional) return discard('it failed, and they would be in the way of the next run');

  const usual = call.defaultOutDir?.(meta.executionId);
  const isGuarded = await offLimits(job.skill, host, call.filesFrom);
  const outDir = call.filesFrom ? usual : (call.outDir ?? (await awayFrom(isGuarded, usual)));
  if (outDir === undefined)
    return saved.includes(WORKDIR) ? { files, outDir: null } : discard('the call has no folder for them');
  return { files, outDir: (await saveOut(changes, outDir, isGuarded, journal)) ? resolve(outDir) : null };
}
