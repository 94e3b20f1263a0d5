/** `sandbox mcp`. Every command loads this file, so all that only this one needs is imported when it runs. */
import type { Command } from 'commander';
import { labelSchema } from '../runtime/call.ts';
import { Runtime } from '../runtime/runtime.ts';
import { type SetupFlags, splitLists, toSandboxOptions, usageError } from './flags.ts';
import { parseCount } from './manage/action.ts';
import { collect, withSetupFlags, withState } from './shared-options.ts';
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

async function mcpCommand(flags: McpFlags): Promise<void> {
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
      return;
    }
    await using _probing = (await import('../operations/probes.ts')).startHealthProbes(runtime.services);
    await using _warming = (await import('../mcp/warm-up.ts')).warmUp(runtime, only, log);
    await (await import('../mcp/stdio.ts')).serveMcpOverStdio(runtime, options, signal, log);
  } finally {
    await runtime.close();
  }
}

export function declareMcp(program: Command): void {
  withState(withSetupFlags(program.command('mcp').description('serve the catalog to an agent, over MCP on stdio')))
    .option('--only <glob>', 'the only skills that this agent may see and reach (repeatable)', collect)
    .option('--files <dir>', 'the one folder that files come from and go to (default: calls have no files)')
    .option('--max-tools <n>', 'past this many skills, list only the tools that search, read and run (default: 30)')
    .option('--caller <name>', 'whose calls they are', 'mcp')
    .option('--print-config', "print a client's configuration for this very command, and serve nothing")
    .action(mcpCommand);
}
