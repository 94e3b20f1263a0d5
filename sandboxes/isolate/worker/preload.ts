/**
 * Does once, in a zygote, the loading and compiling that each worker would otherwise do for itself. None of it depends
 * on a skill. No isolate for a skill is left behind, because every copy would repeat its random numbers.
 */
import type { CheckJob, RunJob, ScanJob } from '../../../src/backends/isolate/protocol.ts';
import { withScriptedHost } from './channel.ts';
import { bundleNames, codeCache, getBundleCode, ivm, loadBundle } from './engine.ts';
import { JobRunner, DEFAULT_MEMORY_MB as memoryMb } from './jobs.ts';
import { getLibCode } from './wrappers.ts';

const SAMPLE = "import { join } from 'node:path';\nexport default ({ name }) => ({ path: join('/', name) });";
const [files, entry, INPUT] = [['index.js'], '/skill/index.js', '{"name":"a"}'];
/** Enough for V8 to start collecting type feedback, which it would otherwise allocate in each copy. */
const SAMPLE_RUNS = 12;

function compileLibrary(): void {
  const libs = bundleNames.flatMap((name) => /^lib\/(.+)\.js$/.exec(name)?.[1] ?? []).map(getLibCode);
  const isolate = new ivm.Isolate({ memoryLimit: memoryMb });
  for (const code of [...libs, getBundleCode('guest')]) codeCache.fill(isolate, code);
  isolate.dispose();
}

/** Runs one job of each kind, so that V8 has compiled the worker's own functions. */
async function runSampleJobs(): Promise<void> {
  const runner = new JobRunner();
  const runJob = (job: CheckJob | RunJob | ScanJob) => {
    const frames = [
      { header: JSON.stringify(job), body: Buffer.from(INPUT) },
      { header: '{}', body: Buffer.from(SAMPLE) },
    ];
    return withScriptedHost(frames, () => runner.runNext());
  };
  await runJob({ type: 'check', subject: 'input', schema: '{"type":"object"}', memoryMb });
  await runJob({ type: 'scan', files, entry });
  const launch: RunJob['launch'] = {
    ...{ executionId: '', entry, cwd: '/', form: 'auto', args: [], inputAsArgument: false, env: {} },
    ...{ outputLimit: 1024, bodyLimit: 0, isObserved: false },
  };
  for (let left = SAMPLE_RUNS - 1; left >= 0; left--)
    await runJob({ type: 'run', memoryMb, prepareNext: left > 0, launch });
}

/** A collection in a copy would write to pages that it shares with the zygote, and the kernel would duplicate them. */
function collectGarbage(): void {
  const { setFlagsFromString } = process.getBuiltinModule('node:v8');
  setFlagsFromString('--expose-gc');
  const gc: NodeJS.GCFunction = process.getBuiltinModule('node:vm').runInNewContext('gc');
  setFlagsFromString('--no-expose-gc');
  gc({ type: 'major', flavor: 'last-resort' });
}

export async function preload(): Promise<void> {
  process.getBuiltinModule('node:crypto');
  loadBundle('parsers.js');
  compileLibrary();
  await runSampleJobs();
  collectGarbage();
}
