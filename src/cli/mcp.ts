import { labelSchema } from '../runtime/call.ts';
import { Runtime } from '../runtime/runtime.ts';
import { type SetupFlags, splitLists, toSandboxOptions, usageError } from './flags.ts';
import { parseCount } from './manage/action.ts';
import { cancelOnSignals } from './signals.ts';
import { formatJson, toSingleLine } from './terminal.ts';

interface McpFlags extends SetupFlags {
  only?: string[];
  files?: string;
  maxTools?: string;
  caller: string;
  printConfig?: boolean;
}

const log = (line: string) => void process.stderr.write(`${toSingleLine(line.slice(0, 1000))}\n`);

export async function mcpCommand(flags: McpFlags): Promise<number> {
  const { caller, files, printConfig } = flags;
  const only = flags.only && splitLists(flags.only);
  if (
    only?.length === 0 ||
    files === '' ||
    [caller, ...(only ?? [])].some((text) => !labelSchema.safeParse(text).success)
  )
    throw usageError(
      '--only, --caller and --files each take one line that is not empty.',
      'Write it as in --only "orders.*".',
    );
  const options = { only, caller, files, maxTools: parseCount('--max-tools', flags.maxTools, 0) };
  const [setup, signal] = [toSandboxOptions(flags), cancelOnSignals()];
  const runtime = new Runtime(setup, { staysUp: !printConfig, reserve: false });
  try {
    if (files) await (await import('../mcp/files-dir.ts')).ensureFilesDir(runtime.services, files);
    if (printConfig) {
      const { config, withheld } = (await import('../mcp/client-config.ts')).buildClientConfig(
        runtime.services,
        setup,
        options,
      );
      process.stdout.write(formatJson(config));
      if (withheld.length > 0) log(`Add these to "env" yourself, as their values are secret: ${withheld.join(', ')}.`);
      return 0;
    }
    await using _probing = (await import('../operations/probes.ts')).startHealthProbes(runtime.services);
    await using _warming = (await import('../mcp/warm-up.ts')).warmUp(runtime, only, log);
    await (await import('../mcp/stdio.ts')).serveMcpOverStdio(runtime, options, signal, log);
    return 0;
  } finally {
    await runtime.close();
  }
}
