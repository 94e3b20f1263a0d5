/** `sandbox eval`. */
import { evaluate } from '../../agent/eval/evaluate.ts';
import { SandboxError } from '../../errors.ts';
import { Runtime } from '../../runtime/runtime.ts';
import { type SetupFlags, splitLists, toSandboxOptions, usageError } from '../flags.ts';
import { createListeners } from '../listeners.ts';
import { cancelOnSignals } from '../signals.ts';
import { formatErrorAsJson, formatJson } from '../terminal.ts';
import { formatEvalReport } from './format.ts';
import { findMissedThresholds, parseThreshold } from './thresholds.ts';

interface EvalFlags extends SetupFlags {
  only?: string[];
  endpoint?: string;
  model?: string;
  maxTools?: string;
  run?: boolean;
  files?: string;
  min?: string[];
}

export async function evalCommand(file: string, flags: EvalFlags): Promise<number> {
  const { only, endpoint, model, maxTools, run, files, min = [], json } = flags;
  let runtime: Runtime | undefined;
  try {
    const thresholds = min.map(parseThreshold);
    if (maxTools !== undefined && !/^\d{1,9}$/.test(maxTools))
      throw usageError('--max-tools takes a whole number.', 'Write it as in --max-tools 0.');
    runtime = new Runtime({ ...toSandboxOptions(flags), ...(await createListeners({})) }, { staysUp: false });
    if (run) process.stderr.write('Skills will really run, with all the effects that the policy allows.\n');
    const report = await evaluate(runtime, file, {
      ...{ endpoint, model, run, files, key: process.env.SANDBOX_MODEL_KEY },
      only: only && splitLists(only),
      maxTools: maxTools === undefined ? maxTools : Number(maxTools),
      signal: cancelOnSignals(new SandboxError('CANCELED', 'The evaluation was canceled.', 'Nothing is scored.')),
    });
    process.stdout.write(json ? formatJson(report) : formatEvalReport(report));
    const misses = findMissedThresholds(report, thresholds);
    for (const miss of misses) process.stderr.write(`${miss}\n`);
    return misses.length > 0 ? 1 : 0;
  } catch (error) {
    if (json && error instanceof SandboxError) process.stdout.write(formatErrorAsJson(error));
    throw error;
  } finally {
    await runtime?.close();
  }
}
