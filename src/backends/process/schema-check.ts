/** Validates a value against a manifest's schema in a process sandbox, where the isolate cannot be jailed. */
import { randomUUID } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { openBroker } from '../../broker/broker.ts';
import { EventLog } from '../../broker/event-log.ts';
import { HARD_LIMITS } from '../../hard-limits.ts';
import { parseJson } from '../../json.ts';
import { PACKAGE_ROOT } from '../../paths.ts';
import type { EffectivePolicy } from '../../policy/effective.ts';
import type { RunnableSkill } from '../../skill/skill.ts';
import { computeDigest } from '../../skill/snapshot.ts';
import { MB } from '../../units.ts';
import type { CheckResult, SchemaCheck } from '../backend.ts';
import { type Backend, execOnce, NO_INPUT, type RunExit } from '../backend.ts';
import { withMinimumLimits } from '../isolate/limit-monitor.ts';
import { workerMessage } from '../isolate/protocol.ts';
import { toCheckResult } from '../isolate/schema-check.ts';
import { type JobResponse, protocolError } from '../isolate/worker.ts';

const SCRIPT = 'check.cjs';
/** The checker runs in a full Node process here, which counts against the memory limit. */
const MIN_MEMORY_BYTES = 256 * MB;

/** Wraps the isolate's schema checker as a function skill. */
function createCheckerSkill(): RunnableSkill {
  const checker = readFileSync(join(PACKAGE_ROOT, 'dist/worker/checker.js'), 'utf8');
  const bytes = Buffer.from(`const check = ${checker}\nmodule.exports = (args) => check(...args);`);
  const files = new Map([[SCRIPT, { bytes, executable: false }]]);
  const digest = computeDigest(files);
  return { digest, snapshot: { files, digest, bytes: bytes.length, warnings: [] }, location: { file: SCRIPT } };
}

/** The checker gets the skill's image and limits, but no network, secrets, variables or packages. */
function createCheckerPolicy(policy: EffectivePolicy): EffectivePolicy {
  const limits = withMinimumLimits(policy.limits);
  return {
    ...policy,
    limits: { ...limits, memory: Math.max(limits.memory, MIN_MEMORY_BYTES), output: 8 * HARD_LIMITS.inputBytes },
    network: { ...policy.network, allow: [] },
    secrets: new Map(),
    env: {},
    dependencies: { pip: [], npm: [] },
  };
}

export async function checkSchemaAsSkill(backend: Backend, check: SchemaCheck): Promise<CheckResult> {
  const { subject, schema, json, signal, caller } = check;
  const policy = createCheckerPolicy(check.policy);
  const spec = { skill: createCheckerSkill(), script: SCRIPT, policy, signal, caller };
  const eventLog = new EventLog(randomUUID());
  await using broker = openBroker(spec.skill, spec.policy, eventLog);
  const prepared = await backend.prepare(spec, eventLog);
  const input = Buffer.from(JSON.stringify([subject, schema, json.toString()]));
  const { exit } = await execOnce(prepared, spec, broker, { ...NO_INPUT, form: 'function', input });
  return toCheckResult(toCheckResponse(exit), check);
}

/** Returns what an isolate worker would have answered. */
function toCheckResponse(exit: RunExit): JobResponse {
  if (exit.kind === 'stopped') throw exit.error;
  if (exit.kind === 'threw') return { outcome: { kind: 'bad-schema', message: exit.message }, body: Buffer.alloc(0) };
  if (exit.kind !== 'returned') throw protocolError();
  const [verdict, json = '']: [unknown, string?] = parseJson(parseJson(exit.json));
  const { data: message } = workerMessage.safeParse({ op: 'end', outcome: verdict });
  if (message?.op !== 'end') throw protocolError();
  return { outcome: message.outcome, body: Buffer.from(json) };
}
