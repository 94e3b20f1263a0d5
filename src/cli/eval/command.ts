/** Implements `sandbox eval`. */
import { evaluate } from '../../agent/eval/evaluate.ts';
import { SandboxError } from '../../errors.ts';
import { parseCount, type SetupFlags } from '../flags.ts';
import { cancelOnSignals } from '../signals.ts';
import { formatJson } from '../terminal.ts';
import { withRuntime } from '../with-runtime.ts';
import { formatEvalReport } from './format.ts';
import { findMissedThresholds, parseThreshold } from './thresholds.ts';

interface EvalFlags extends SetupFlags, Partial<Record<'endpoint' | 'model' | 'maxTools' | 'files', string>> {
  only?: string[];
  run?: boolean;
  min?: string[];
}

export function evalCommand(file: string, flags: EvalFlags): Promise<number> {
  const { only, endpoint, model, run, files, min = [], json } = flags;
  return withRuntime(flags, async (runtime) => {
    const thresholds = min.map(parseThreshold);
    const maxTools = parseCount('--max-tools', flags.maxTools, 0);
    const key = process.env.SANDBOX_MODEL_KEY;
    const signal = cancelOnSignals(new SandboxError('CANCELED', 'The evaluation was canceled.', 'Nothing was scored.'));
    if (run) process.stderr.write('Skills will really run, with all the effects that the policy allows.\n');
    const report = await evaluate(runtime, file, { only, endpoint, model, key, maxTools, run, files, signal });
    process.stdout.write(json ? formatJson(report) : formatEvalReport(report));
    const misses = findMissedThresholds(report, thresholds);
    for (const miss of misses) process.stderr.write(`${miss}\n`);
    return misses.length > 0 ? 1 : 0;
  });
}
