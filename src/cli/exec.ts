/** `sandbox exec`. */
import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import { isatty } from 'node:tty';
import { type Command, Option } from 'commander';
import type { JailedProcess } from '../backends/isolate/spawn.ts';
import { createMeta, type Envelope, toEnvelope } from '../broker/envelope.ts';
import { SandboxError } from '../errors.ts';
import type { InternalCallOptions } from '../runtime/call.ts';
import { Runtime } from '../runtime/runtime.ts';
import { type ExecFlags, toExecOptions, toSandboxOptions } from './flags.ts';
import { formatDiagnostics, formatEnvelope } from './format-envelope.ts';
import { createListeners } from './listeners.ts';
import { collect, withCallFlags } from './shared-options.ts';
import { cancelOnBrokenPipe, cancelOnSignals } from './signals.ts';
import { EXIT_USAGE, formatJson } from './terminal.ts';

/** What a shell reports of a program that SIGPIPE has ended. */
const EXIT_BROKEN_PIPE = 141;

function printEnvelope(envelope: Envelope, { raw, json }: ExecFlags): void {
  const { data, error, meta } = envelope;
  if (!raw) {
    process.stdout.write(json || !isatty(1) ? formatJson(envelope) : formatEnvelope(envelope));
    return;
  }
  // A program has had its say. A function's result, and all that the sandbox has to add, have not been seen yet.
  const isProgram = meta.exitCode !== null;
  if (!isProgram && !error) process.stdout.write(typeof data === 'string' ? data : formatJson(data));
  process.stderr.write(formatDiagnostics(isProgram && error?.code === 'SKILL_ERROR' ? null : error, meta));
}

function exitCodeOf({ error, meta }: Envelope, { raw }: ExecFlags): number {
  if (raw && meta.exitCode !== null && (meta.exitCode !== 0 || !error || error.code === 'SKILL_ERROR'))
    return meta.exitCode;
  if (!error) return 0;
  // Input that is refused before a skill has even been loaded was a mistake on the command line.
  const isUsage =
    ['INVALID_POLICY', 'NOT_FOUND'].includes(error.code) || (error.code === 'INVALID_INPUT' && meta.skill === null);
  return isUsage ? EXIT_USAGE : 1;
}

async function execCommand(
  skill: string,
  args: string[],
  flags: ExecFlags,
  prestarted: JailedProcess | undefined,
): Promise<number> {
  let runtime: Runtime | undefined;
  let envelope: Envelope;
  const liveStdin = flags.raw && !isatty(0) ? process.stdin : undefined;
  const brokenPipe = flags.raw ? cancelOnBrokenPipe() : new AbortController().signal;
  try {
    const options = await toExecOptions(args, flags);
    const listeners = await createListeners(flags);
    const internal: InternalCallOptions = {
      defaultOutDir: flags.out === false ? undefined : (executionId) => join('sandbox-out', executionId),
      liveStdin,
      tap: flags.raw ? (stream, bytes) => process[stream].write(bytes) : undefined,
    };
    runtime = new Runtime({ ...toSandboxOptions(flags), ...listeners }, { staysUp: false, prespawned: prestarted });
    envelope = await runtime.exec(
      skill,
      { ...options, signal: AbortSignal.any([cancelOnSignals(), brokenPipe]) },
      internal,
    );
  } catch (error) {
    if (!(error instanceof SandboxError)) throw error;
    envelope = toEnvelope({ data: null, error }, createMeta(randomUUID()));
  }
  if (!brokenPipe.aborted) printEnvelope(envelope, flags);
  liveStdin?.destroy();
  await runtime?.close();
  return brokenPipe.aborted ? EXIT_BROKEN_PIPE : exitCodeOf(envelope, flags);
}

export function declareExec(program: Command, prestarted: JailedProcess | undefined): void {
  withCallFlags(program.command('exec').description('run a skill in a sandbox, and print its envelope'))
    .argument('<skill>', "a script, a skill's folder, or a name in the catalog: NAME, NAME@VERSION or NAME/SCRIPT")
    .argument('[args...]', 'arguments for a program; put -- before them')
    .option('--by-name', 'take it for a name, even where there is such a path')
    .option('--only <glob>', 'the only skills that the call, and all that it leads to, may reach (repeatable)', collect)
    .option('--caller <name>', 'whose call it is (default: local)')
    .option('--approval <id>', 'spend this approval')
    .option('--task <id>', "count the call as a step of this task, under the policy's guard rails")
    .option('--idempotency-key <key>', 'run at most once, and give a repeat the first result')
    .option('--preview <size>', 'give only the start of a larger result, and a reference to the whole')
    .addOption(
      new Option('--raw', "pass a program's stdin, stdout, stderr and exit code straight through").conflicts('json'),
    )
    .action(async (skill, args, flags) => {
      process.exitCode = await execCommand(skill, args, flags, prestarted);
    });
}
