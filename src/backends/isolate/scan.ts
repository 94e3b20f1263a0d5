/** Asks a worker whether the isolate can run a script. The answer only selects a backend, and grants nothing. */
import { SKILL_DIR } from '../../sandbox-paths.ts';
import type { RunnableSkill } from '../../skill/skill.ts';
import type { RunSpec } from '../backend.ts';
import { withMinimumLimits } from './limit-monitor.ts';
import type { WorkerPool } from './pool.ts';
import type { ScanJob } from './protocol.ts';
import { readSkillFile } from './session.ts';
import { protocolError, type RequestHandler } from './worker.ts';

export interface ScanResult {
  /** What the isolate lacks, as a clause for people, such as "scripts/a.js imports child_process". */
  unsupported: string | undefined;
  /** The first package that is imported and is not among the skill's files. */
  missingPackage: string | undefined;
  /** The first file with an import that is computed or leads out of the skill. */
  openImporter: string | undefined;
}

const scanCache = new WeakMap<RunnableSkill['snapshot'], Map<string, ScanResult>>();

export async function scanImports(
  pool: WorkerPool,
  { skill, script, policy, signal, caller }: RunSpec & { script: string },
): Promise<ScanResult> {
  const cached = scanCache.get(skill.snapshot)?.get(script);
  if (cached) return cached;

  const job: ScanJob = { type: 'scan', files: [...skill.snapshot.files.keys()], entry: `${SKILL_DIR}/${script}` };
  const serve: RequestHandler = (request, _, reply) => {
    if (request.op !== 'source') throw protocolError();
    reply({}, readSkillFile(skill, request.path));
  };
  const [limits, label] = [withMinimumLimits(policy.limits), "Reading the skill's imports"];
  using lease = await pool.acquire(skill.snapshot.digest, policy.isolate, signal, { caller });
  const report = await lease.worker.runJob({ job, limits, label, maxBodyBytes: 0, signal, serve });
  if (report.error) throw report.error;
  if (report.outcome.kind !== 'scanned') throw protocolError();

  // A failure is not cached, because it may be due to one call's limits or cancellation.
  const { unsupported, missingPackage, openImporter } = report.outcome;
  const scan = { unsupported, missingPackage, openImporter };
  scanCache.set(skill.snapshot, (scanCache.get(skill.snapshot) ?? new Map<string, ScanResult>()).set(script, scan));
  return scan;
}
