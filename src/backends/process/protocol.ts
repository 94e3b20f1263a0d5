/**
 * What the agent in a container asks of the host. The agent is an HTTP/2 client, each request is a stream, and its
 * `request` header holds one of these as JSON. The host parses each, because the agent is as untrusted as the skill.
 */
import * as z from 'zod/mini';

const count = z.int().check(z.nonnegative());
const text = (max: number) => z.string().check(z.maxLength(max));
const path = text(4096);
const op = <Name extends string, Shape extends z.core.$ZodShape>(name: Name, shape: Shape) =>
  z.object({ op: z.literal(name), ...shape });

const meteredLimit = z.enum(['memory', 'cpu', 'processes', 'disk', 'files']);
const usage = z.object({ cpuMs: count, peakMemoryBytes: count });

export const agentRequest = z.discriminatedUnion('op', [
  // The host answers these with bytes: a `Job` as JSON once there is one, one of its files, and the call's two inputs.
  op('job', {}),
  op('file', { index: count }),
  op('stdin', {}),
  op('input', {}),
  /** Answered, with the cause as JSON, only if a function is canceled or out of time. */
  op('await-stop', {}),
  /** With the container's processor time so far. It comes before any of the skill has run, so it can be believed. */
  op('started', { cpuMs: count, hasSeccomp: z.boolean() }),
  /** One connection to the proxy's port, in both directions. */
  op('proxy', {}),
  // The agent sends bytes with these. `report` is a line for each `Report`, and a returned value after the last.
  op('stdout', {}),
  op('stderr', {}),
  op('report', {}),
  /** These two come only where the job `isWatched`. A `lookup` has a name, and the address that it was answered with. */
  op('trace', {}),
  op('lookup', { name: text(256), address: text(16) }),
  op('output', { path, mode: count }),
  op('folder', { path, mode: count }),
  op('symlink', { path, target: path }),
  /** What cannot be carried: a socket, a pipe or a device, or anything under an unusable name. */
  op('skipped', { path, reason: z.enum(['type', 'name']) }),
  op('removed', { path }),
  /** `over` is the limit for which the skill was stopped, and `full` one that only refused it a write. */
  op('end', {
    exitCode: count.check(z.lte(255)),
    exceeded: z.optional(meteredLimit),
    exhausted: z.optional(z.enum(['disk', 'files'])),
    usage,
    /** The processes that were still running when the script ended, and the command lines of the first few. */
    killed: z.optional(z.object({ count, commands: z.array(text(1024)).check(z.maxLength(5)) })),
  }),
]);

/** From the runner that loads a JavaScript skill or a Python function. */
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
export type EndRequest = Extract<AgentRequest, { op: 'end' }>;
export type RunnerReport = z.infer<typeof runnerReport>;
export type MeteredLimit = z.infer<typeof meteredLimit>;
export type Usage = z.infer<typeof usage>;

export interface AgentJob {
  argv: string[];
  env: Record<string, string>;
  /** Whether the program takes the input on descriptor 4, and reports on descriptor 3. */
  hasRunner: boolean;
  limits: Record<MeteredLimit, number>;
  /** What to put in the working directory, or by an absolute path in a kept `HOME`, parents first. */
  folders: { path: string; mode: number }[];
  files: { path: string; mode: number }[];
  symlinks: { path: string; target: string }[];
  /** Names in the working directory that are to lead to the skill's file or folder of the same name. */
  skillLinks: string[];
  /** Texts to put below `HOME`. */
  homeFiles: Record<string, string>;
  /** Whether to send back what changes in `HOME` too. */
  isHomePersistent: boolean;
  /** Whether `argv` writes a trace to descriptor 5. */
  isTraced: boolean;
}
