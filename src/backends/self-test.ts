/** Runs a one-line skill on a backend in the way that a call would, for `sandbox doctor`. */
import { randomUUID } from 'node:crypto';
import { openBroker } from '../broker/broker.ts';
import { EventLog } from '../broker/event-log.ts';
import { SandboxError } from '../errors.ts';
import { ANY_SKILL, resolvePolicy } from '../policy/effective.ts';
import { loadPolicy } from '../policy/load.ts';
import type { PolicySettings } from '../policy/settings.ts';
import { computeDigest } from '../skill/snapshot.ts';
import { type Backend, execOnce, NO_INPUT, type RunExit } from './backend.ts';

/** Each writes a file and prints it, which needs the sandbox's working directory and its channel to the host. */
const SCRIPTS = {
  'test.js': 'const fs = require("fs"); fs.writeFileSync("a", "ok"); console.log(fs.readFileSync("a", "utf8"))',
  'test.sh': 'echo ok > a && cat a',
  'test.py': 'from pathlib import Path\nPath("a").write_text("ok")\nprint(Path("a").read_text())',
};

function describeExit(exit: RunExit): string {
  if (exit.kind === 'stopped') throw exit.error;
  if (exit.kind === 'threw') return `threw "${exit.message}"`;
  return exit.kind === 'exited' ? `exited with code ${exit.exitCode}` : 'returned';
}

/**
 * Rejects with a `SandboxError` unless the skill runs. `fix` is the hint if the sandbox starts and the skill fails.
 * Of the user's `settings`, only the backends' own sections apply.
 */
export async function runTestSkill(
  backend: Backend,
  script: keyof typeof SCRIPTS,
  fix: string,
  { isolate, native, container }: PolicySettings,
): Promise<void> {
  const files = new Map([[script, { bytes: Buffer.from(SCRIPTS[script]), executable: false }]]);
  const digest = computeDigest(files);
  const snapshot = { files, digest, bytes: SCRIPTS[script].length, warnings: [] };
  const skill = { digest, snapshot, location: { file: script } };
  const strict = resolvePolicy(loadPolicy('strict'), { ...ANY_SKILL, name: 'doctor', digest });
  const policy = { ...strict, isolate, native, container };
  const spec = { skill, script, policy, signal: new AbortController().signal };
  const eventLog = new EventLog(randomUUID());
  await using broker = openBroker(skill, policy, eventLog);
  const { exit } = await execOnce(await backend.prepare(spec, eventLog), spec, broker, NO_INPUT);
  const outcome = describeExit(exit);
  if (broker.stdout.finish() === 'ok\n') return;
  const printed = broker.stderr.finish().trim().split('\n').at(-1);
  throw new SandboxError('BACKEND_UNAVAILABLE', `A test skill ${outcome}${printed ? `: ${printed}` : '.'}`, fix);
}
