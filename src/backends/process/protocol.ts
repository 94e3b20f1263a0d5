/**
 * The messages between the host and the agent, the program that starts a skill inside a process sandbox. Each
 * request is a stream of `multiplexer.ts`, which the agent opens with an `AgentRequest` as JSON. The host validates
 * every request, because the skill can take control of the agent.
 */
import * as z from 'zod/mini';
import type { TempDirs } from '../discarded-files.ts';
import { count, discardedFiles, op, path, text } from '../message-schemas.ts';

const meteredLimit = z.enum(['memory', 'cpu', 'processes', 'disk', 'files']);
const usage = z.object({ cpuMs: count, peakMemoryBytes: count });

export const agentRequest = z.discriminatedUnion('op', [
  // The host answers these four with bytes: the `AgentJob` as JSON, the `InputFrame`s, stdin, and the call's JSON input.
  op('job', {}),
  op('inputs', {}),
  op('stdin', {}),
  op('input', {}),
  /** Answered only if a function is canceled or times out. The answer is the `StopCause` as JSON. */
  op('await-stop', {}),
  /** Answered with the names of the signals to send to the skill, one on each line, as the caller gets them. */
  op('signals', {}),
  /** Carries the sandbox's CPU time so far. No skill code has run yet, so these values can be trusted. */
  op('started', { cpuMs: count, hasSeccomp: z.boolean() }),
  /** Carries one connection to the proxy's port, in both directions. */
  op('proxy', {}),
  /** A server in the sandbox has answered on a loopback port, to which an earlier request had found it closed. */
  op('listening', { port: count }),
  // The agent sends bytes with these. `report` has a line for each `RunnerReport`, followed by the returned value.
  op('stdout', {}),
  op('stderr', {}),
  op('report', {}),
  /** These two are sent only if the job `isTraced`. A `lookup` has a DNS name, and the address given for it. */
  op('trace', {}),
  op('lookup', { name: text(256), address: text(16) }),
  /** Carries the `ChangeFrame`s. */
  op('changes', {}),
  /** `exceeded` is the limit for which the agent killed the skill. An `exhausted` limit only made a write fail. */
  op('end', {
    exitCode: count.check(z.lte(255)),
    exceeded: z.optional(meteredLimit),
    exhausted: z.optional(z.enum(['disk', 'files'])),
    /** A folder of an overlay that could not be renamed, because that takes a copy of it. */
    unmovable: z.optional(z.object({ path: text(256), limit: z.enum(['disk', 'files']) })),
    usage,
    discardedFiles,
    /** The processes that were still running when the script ended, and the command lines of the first few. */
    killed: z.optional(z.object({ count, commands: z.array(text(1024)).check(z.maxLength(5)) })),
  }),
]);

/**
 * An entry that the run starts with, parents first. A path is absolute, or relative to the temporary working directory.
 * The body of a `file` frame is the start of its content, and `bytes` frames have the rest.
 */
export type InputFrame =
  | { op: 'file'; path: string; mode: number; mtimeMs?: number }
  | { op: 'folder'; path: string; mode: number; mtimeMs?: number }
  | { op: 'symlink'; path: string; target: string; mtimeMs?: number }
  | { op: 'bytes' };

/** An entry that the run has changed, in the same format. */
export const changeFrame = z.discriminatedUnion('op', [
  op('removed', { path }),
  op('file', { path, mode: count }),
  op('folder', { path, mode: count }),
  op('symlink', { path, target: path }),
  /** An entry that cannot be copied out: a socket, a pipe or a device (`type`), or an invalid file name (`name`). */
  op('skipped', { path, reason: z.enum(['type', 'name']) }),
  op('bytes', {}),
]);

/** Sent by the runner, the program that loads a JavaScript skill or a Python function. */
export const runnerReport = z.discriminatedUnion('kind', [
  z.object({ kind: z.enum(['function', 'no-function']) }),
  z.object({ kind: z.literal('returned'), unawaited: z.nullish(z.enum(['failed', 'abandoned'])) }),
  z.object({ kind: z.enum(['unserializable', 'inexact-input']), message: text(8192) }),
  z.object({
    kind: z.literal('threw'),
    message: text(8192),
    stack: z.optional(text(16_384)),
    code: z.optional(text(256)),
  }),
]);

export type AgentRequest = z.infer<typeof agentRequest>;
export type ChangeFrame = z.infer<typeof changeFrame>;
export type EndRequest = Extract<AgentRequest, { op: 'end' }>;
export type UnmovableFolder = NonNullable<EndRequest['unmovable']>;
export type RunnerReport = z.infer<typeof runnerReport>;
export type MeteredLimit = z.infer<typeof meteredLimit>;
export type Usage = z.infer<typeof usage>;

export interface AgentJob {
  argv: string[];
  env: Record<string, string>;
  /** Whether `argv` starts a runner, which reads the input from descriptor 4 and writes reports to descriptor 3. */
  hasRunner: boolean;
  /** Whether the agent should ask for `signals`. */
  hasSignals: boolean;
  limits: Record<MeteredLimit, number>;
  /** The folders whose changes the agent sends back, and the one to start the skill in. Default: `WORK_DIR` for both. */
  workspace?: { roots: string[]; cwd: string; isOverlay?: boolean };
  /** Whether the agent should ask for `inputs`. */
  hasInputs: boolean;
  /** Text files to create in `HOME`, by relative path. */
  homeFiles: Record<string, string>;
  /** The folders in `HOME` that get a copy of the skill. */
  skillCopies: string[];
  /** The directories, such as `HOME`, whose changes the agent sends back besides those of the working directory. */
  savedDirs: string[];
  /** Where the agent looks for files that the run will lose. */
  tempDirs: TempDirs;
  /** Whether `argv` writes a trace to descriptor 5. */
  isTraced: boolean;
}
