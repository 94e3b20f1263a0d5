/** `sandbox eval`. */
import { evaluate } from '../../agent/eval/evaluate.ts';
import { SandboxError } from '../../errors.ts';
import { Runtime } from '../../runtime/runtime.ts';
import { badUsage, type SetupFlags, splitLists, toSetup } from '../flags.ts';
import { listenersFor } from '../listeners.ts';
import { cancelOnSignals } from '../signals.ts';
import { errorAsJson, toJson } from '../terminal.ts';
import { evalAsText } from './text.ts';
import { missed, toThreshold } from './thresholds.ts';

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
    const thresholds = min.map(toThreshold);
    if (maxTools !== undefined && !/^\d{1,9}$/.test(maxTools))
      throw badUsage('--max-tools takes a whole number.', 'Write it as in --max-tools 0.');
    runtime = new Runtime({ ...toSetup(flags), ...(await listenersFor({})) }, { staysUp: false });
    if (run) process.stderr.write('Skills will really run, with all the effects that the policy allows.\n');
    const report = await evaluate(runtime, file, {
      ...{ endpoint, model, run, files, key: process.env.SANDBOX_MODEL_KEY },
      only: only && splitLists(only),
      maxTools: maxTools === undefined ? maxTools : Number(maxTools),
      signal: cancelOnSignals(new SandboxError('CANCELED', 'The evaluation was canceled.', 'Nothing is scored.')),
    });
    process.stdout.write(json ? toJson(report) : evalAsText(report));
    const misses = missed(report, thresholds);
    for (const miss of misses) process.stderr.write(`${miss}\n`);
    return misses.length > 0 ? 1 : 0;
  } catch (error) {
    if (json && error instanceof SandboxError) process.stdout.write(errorAsJson(error));
    throw error;
  } finally {
    await runtime?.close();
  }
}
