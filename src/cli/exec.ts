/** Declares and implements `sandbox exec`. */
import { join, resolve } from 'node:path';
import { isatty } from 'node:tty';
import type { Command } from 'commander';
import type { JailedProcess } from '../backends/isolate/spawn.ts';
import type { PrestartedDriver } from '../backends/process/prestart.ts';
import { type Envelope, toErrorEnvelope } from '../broker/envelope.ts';
import { invalidInput, SandboxError } from '../errors.ts';
import { resolveRealPath } from '../paths.ts';
import { decideIfApproved } from '../policy/unlisted-hosts.ts';
import type { InternalCallOptions } from '../runtime/call.ts';
import { Runtime, type RuntimeOptions } from '../runtime/runtime.ts';
import { addCommand, argument, listOption, option } from './define-command.ts';
import { type ExecFlags, toExecOptions, toSandboxOptions } from './flags.ts';
import { formatChanges } from './format-changes.ts';
import { formatDiagnostics, formatEnvelope } from './format-envelope.ts';
import { createHostApprover, createListeners } from './listeners.ts';
import { writeRawOutput } from './raw-output.ts';
import { CALL_OPTIONS } from './shared-options.ts';
import { cancelOnBrokenPipe, cancelOnSignals } from './signals.ts';
import { EXIT_USAGE, formatJson } from './terminal.ts';
import { usedBackends } from './used-backends.ts';

/** The exit code that a shell reports for a program killed by SIGPIPE. */
export const EXIT_BROKEN_PIPE = 141;
const ASKING_NETWORK = { unlisted: 'ask' as const, allow: [], deny: [], resolve: {} };

/** The last lines of a result: what has changed, and the command that undoes or applies it. */
function formatEnding({ error, meta }: Envelope, { workspace, dryRun, raw }: ExecFlags, runtime: Runtime | undefined) {
  // After a failure or Ctrl-C, the user most wants to know whether the project is untouched.
  const hasRun = !error || meta.backend !== null;
  if (!meta.changes && hasRun && (dryRun || (workspace && !raw)))
    return dryRun && !error ? 'Dry run: no files would change.\n' : 'No files changed.\n';
  const store = runtime?.services.store;
  // A state that is kept in memory ends with this process, and its change sets with it.
  return formatChanges(meta, store?.database.inMemoryReason ? undefined : store?.dir);
}

export async function printEnvelope(envelope: Envelope, flags: ExecFlags, runtime: Runtime | undefined): Promise<void> {
  const { raw, json, workspace } = flags;
  const { data, error, meta } = envelope;
  if (meta.backend) usedBackends.add(meta.backend);
  const ending = formatEnding(envelope, flags, runtime);
  if (!raw) {
    process.stdout.write(json || !isatty(1) ? formatJson(envelope) : formatEnvelope(envelope) + ending);
    return;
  }
  // With --raw, a program's output has already been streamed. A function's result and the diagnostics have not.
  const isProgram = meta.exitCode !== null;
  if (!isProgram && !error) process.stdout.write(typeof data === 'string' ? data : formatJson(data));
  process.stderr.write(formatDiagnostics(isProgram && error?.code === 'SKILL_ERROR' ? null : error, meta));
  // A script that reads stderr expects a program to edit a project silently, but must be told where other output went.
  const isInPlace = workspace && meta.outDir === (await resolveRealPath(resolve(workspace)));
  if (isatty(2) || !isInPlace) process.stderr.write(ending);
}

/** Most skills declare no hosts. A user with a policy file gets no such advice, since a preset would replace the file. */
function suggestAsking({ error }: Envelope, { policy = 'strict' }: ExecFlags): void {
  if (error?.code !== 'NETWORK_DENIED' || !['strict', 'standard'].includes(policy)) return;
  if (decideIfApproved(ASKING_NETWORK, { url: String(error.details.url), method: 'GET' }))
    error.hint = `To be asked about each new host, use --policy interactive. ${error.hint}`;
}

function rejectSecondWorkspace(value: string, previous: string | undefined): string {
  if (previous === undefined) return value;
  throw invalidInput('--workspace is given more than once.', 'A call has one workspace. Pass other files with --file.');
}

export function exitCodeOf({ error, meta }: Envelope, { raw }: ExecFlags): number {
  if (raw && meta.exitCode !== null && (meta.exitCode !== 0 || !error || error.code === 'SKILL_ERROR'))
    return meta.exitCode;
  if (!error) return 0;
  // INVALID_INPUT before a skill was loaded means a mistake on the command line, not a failure of the skill's schema.
  const isUsage =
    ['INVALID_POLICY', 'NOT_FOUND'].includes(error.code) || (error.code === 'INVALID_INPUT' && meta.skill === null);
  return isUsage ? EXIT_USAGE : 1;
}

async function execCommand(
  skill: string,
  args: string[],
  flags: ExecFlags,
  prestarted: Pick<RuntimeOptions, 'prespawned' | 'prestartedDriver'>,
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
      tap: flags.raw ? writeRawOutput : undefined,
      hostApprover: await createHostApprover(),
    };
    runtime = new Runtime({ ...toSandboxOptions(flags), ...listeners }, { isLongLived: false, ...prestarted });
    const signal = AbortSignal.any([cancelOnSignals(), brokenPipe]);
    envelope = await runtime.exec(skill, { ...options, signal }, internal);
  } catch (error) {
    if (!(error instanceof SandboxError)) throw error;
    envelope = toErrorEnvelope(error);
  }
  suggestAsking(envelope, flags);
  if (!brokenPipe.aborted) await printEnvelope(envelope, flags, runtime);
  liveStdin?.destroy();
  await runtime?.close();
  return brokenPipe.aborted ? EXIT_BROKEN_PIPE : exitCodeOf(envelope, flags);
}

export function declareExec(
  program: Command,
  prespawned: JailedProcess | undefined,
  prestartedDriver?: PrestartedDriver,
): void {
  addCommand(program, 'exec', {
    description: 'run a skill in a sandbox, and print the result',
    parameters: [
      argument('<skill>', 'a script, a skill directory, or a name in the catalog: NAME, NAME@VERSION or NAME/SCRIPT'),
      argument('[args...]', 'command-line arguments for the script; put -- before them'),
      option(
        '--workspace <dir>',
        "make this project the skill's working directory, and save its changes there",
      ).argParser(rejectSecondWorkspace),
      option(
        '--dry-run',
        "show a diff of the skill's changes, and hold them instead of saving them; network requests are still sent",
      ),
      ...CALL_OPTIONS,
      option('--by-name', 'treat <skill> as a name in the catalog, even if a path of that name exists'),
      listOption('--only <glob>', 'let this call and its nested calls reach only the skills whose names match'),
      option('--caller <name>', 'the caller name that owns this call, its approvals and its task (default: local)'),
      option('--approval <id>', 'use this approval from the queue (default: any that matches the call)'),
      option('--task <id>', "count the call as a step of this task, subject to the policy's step and loop limits"),
      option('--idempotency-key <key>', 'run at most once: a later call with the same key gets the first result'),
      option('--preview <size>', 'cut a larger result to this size, and return a reference for `executions read`'),
      option('--raw', "pass the program's stdin, stdout, stderr and exit code through unchanged").conflicts('json'),
    ],
    run: (skill, args, flags) => execCommand(skill, args, flags, { prespawned, prestartedDriver }),
  });
}
