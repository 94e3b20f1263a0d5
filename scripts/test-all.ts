/**
 * Runs the named suites on the existing build, two at a time: `node scripts/test-all.ts SUITE...`. One suite then uses
 * the CPU while the other waits, or runs its last file. Each suite's output is printed when it ends. After a failure no
 * other suite starts, and the failed suite's output comes last.
 */
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, mkdtempDisposableSync, openSync, readFileSync } from 'node:fs';
import { availableParallelism, tmpdir } from 'node:os';
import { join } from 'node:path';

interface SuiteResult {
  hasPassed: boolean;
  report: string;
}

function commandOf(suite: string): string[] {
  if (suite === 'engine') return ['scripts/test-engine.ts', '--brief', '--also=podman,gvisor'];
  // Two suites together run as many files at once as the core suite does alone.
  const concurrency = `--test-concurrency=${availableParallelism()}`;
  return ['scripts/test.ts', concurrency, ...(suite === 'core' ? [] : [`--suite=${suite}`])];
}

async function runSuite(suite: string): Promise<SuiteResult> {
  using folder = mkdtempDisposableSync(join(tmpdir(), 'suite-'));
  const [logPath, startedAt] = [join(folder.path, 'log'), performance.now()];
  const log = openSync(logPath, 'w');
  // The launcher ends the suite when the IPC channel closes, so that no suite outlives this process.
  const child = spawn(process.execPath, ['scripts/run.js', ...commandOf(suite)], {
    stdio: ['ignore', log, log, 'ipc'],
  });
  closeSync(log);
  const [code] = await once(child, 'exit');
  const outcome = `${code === 0 ? 'passed' : 'FAILED'} after ${Math.round((performance.now() - startedAt) / 1000)} s`;
  return { hasPassed: code === 0, report: `\n== ${suite}\n${readFileSync(logPath, 'utf8')}== ${suite} ${outcome}` };
}

const waiting = process.argv.slice(2);
if (waiting.length === 0) throw new Error('Name at least one suite.');
const failures: string[] = [];

async function runWaitingSuites(): Promise<void> {
  for (let suite = waiting.shift(); suite && failures.length === 0; suite = waiting.shift()) {
    console.log(`== ${suite} started`);
    const { hasPassed, report } = await runSuite(suite);
    if (hasPassed) console.log(report);
    else failures.push(report);
  }
}

await Promise.all([runWaitingSuites(), runWaitingSuites()]);
for (const report of failures) console.log(report);
if (failures.length > 0) process.exitCode = 1;
