/** Asks a worker whether the isolate has all that a script imports. The answer picks a sandbox, and grants nothing. */
import type { RunnableSkill } from '../../skill/skill.ts';
import type { Prospect } from '../backend.ts';
import { outOfTurn, roomyLimits } from './isolate.ts';
import type { WorkerPool } from './pool.ts';
import type { ScanJob } from './protocol.ts';
import { sourceOf } from './session.ts';
import type { Assignment, Worker } from './worker.ts';

export interface Scan {
  /** A clause for a person, such as "scripts/a.js imports child_process". */
  lacks: string | undefined;
  /** The first package that is imported and is not among the skill's files. */
  missingPackage: string | undefined;
}

const known = new WeakMap<RunnableSkill['snapshot'], Map<string, Scan>>();

export async function scanImports(
  pool: WorkerPool,
  { skill, script, policy, signal, caller }: Omit<Prospect, 'journal'> & { script: string },
): Promise<Scan> {
  const earlier = known.get(skill.snapshot)?.get(script);
  if (earlier) return earlier;

  const job: ScanJob = { type: 'scan', files: [...skill.snapshot.files.keys()], entry: `/skill/${script}` };
  const serve: Assignment['serve'] = (request, _, reply) => {
    if (request.op !== 'source') throw outOfTurn();
    reply({}, sourceOf(skill, request.path));
  };
  const [limits, who] = [roomyLimits(policy.limits), "Reading the skill's imports"];
  const perform = (worker: Worker) =>
    worker.perform({ job, body: undefined, limits, who, longestBody: 0, signal, serve });
  const report = await pool.use(skill.digest, policy.isolate, signal, perform, 0, { caller });
  if (report.error) throw report.error;
  if (report.ending.kind !== 'scanned') throw outOfTurn();

  // Only an answer is kept: a failure may be that of one call's limits or signal.
  const scan = { lacks: report.ending.lacks, missingPackage: report.ending.missingPackage };
  known.set(skill.snapshot, (known.get(skill.snapshot) ?? new Map<string, Scan>()).set(script, scan));
  return scan;
}
