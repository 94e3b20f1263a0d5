/**
 * The messages between the host and an isolate worker, which share one socket.
 *
 * A frame is two little-endian 32-bit lengths, a JSON header and a binary body. The host sends a job. After that, the
 * worker starts every exchange: a request gets exactly one reply, a notification gets none, and `end` finishes the job.
 * The host validates every header with `workerMessage`, because a worker is as untrusted as the skill that it runs.
 */
import * as z from 'zod/mini';
import type { StopCause } from '../function-end.ts';
import { count, op, path, text } from '../message-schemas.ts';

const openFlag = z.enum(['read', 'write', 'create', 'exclusive', 'truncate']);
/** A path, or the handle of an open file. */
const target = z.union([path, count]);

const fileRequest = z.discriminatedUnion('op', [
  op('open', { path, flags: z.array(openFlag).check(z.maxLength(5)), mode: count }),
  /** Opens a file, writes the body to it and closes it. A failure of the write is the reply's value. */
  op('write-file', { path, flags: z.array(openFlag).check(z.maxLength(5)), mode: count, appends: z.boolean() }),
  op('close', { handle: count }),
  /** Replies with at most `length` bytes, and at most 1 MB. */
  op('read', { handle: count, position: count, length: count }),
  /** Writes the body. A null position appends. */
  op('write', { handle: count, position: z.nullable(count) }),
  op('truncate', { handle: count, length: count }),
  op('stat', { target }),
  op('lstat', { path }),
  op('realpath', { path }),
  op('symlink', { path, target: path }),
  op('chmod', { target, mode: count }),
  op('utimes', { target, atimeMs: z.number(), mtimeMs: z.number() }),
  op('list', { path }),
  op('mkdir', { path, mode: count }),
  op('rmdir', { path }),
  op('unlink', { path }),
  op('rename', { from: path, to: path }),
]);

const thrown = { message: text(8192), stack: z.optional(text(16_384)) };
const schemaProblem = z.object({ path: text(1024), message: text(2048) });
const failureReason = z.enum([
  'syntax',
  'path-escape',
  'not-found',
  'unsupported',
  'memory',
  'unserializable',
  'inexact-input',
  'oversize',
]);

const jobOutcome = z.discriminatedUnion('kind', [
  /** A function returned. The body is the value as JSON. */
  z.object({ kind: z.literal('returned'), unawaited: z.optional(z.enum(['failed', 'abandoned'])) }),
  z.object({ kind: z.literal('exited'), exitCode: z.int().check(z.gte(0), z.lte(255)) }),
  z.object({ kind: z.literal('threw'), inFunction: z.boolean(), code: z.optional(text(256)), ...thrown }),
  /** The isolate's runtime failed, and not the skill's own code. */
  z.object({ kind: z.literal('failed'), reason: failureReason, ...thrown }),
  /** A value was validated. If there are no problems, the body is the value as JSON, with defaults applied. */
  z.object({ kind: z.literal('checked'), problems: z.array(schemaProblem).check(z.maxLength(100)), total: count }),
  z.object({ kind: z.literal('bad-schema'), message: thrown.message }),
  z.object({
    kind: z.literal('scanned'),
    unsupported: z.optional(text(4096)),
    missingPackage: z.optional(text(256)),
    openImporter: z.optional(text(4096)),
  }),
]);

export const workerMessage = z.discriminatedUnion('op', [
  // Requests.
  fileRequest,
  /** Replies with the bytes of one of the skill's files, for the module loader. */
  op('source', { path }),
  /** Replies with up to 1 MB of standard input from `position`, or with no bytes at its end. */
  op('stdin', { position: count }),
  /** Replies with the next `Completion`, or with null after `ms`. */
  op('wait', { ms: z.nullable(count) }),

  // Notifications. `fetch`, `pull` and `await-stop` start an operation, whose `Completion` has the same `id`.
  op('ready', {}),
  /** `asResult` is true until the skill turns out to be a function, whose stdout is only a log. */
  op('print', { stream: z.enum(['stdout', 'stderr']), asResult: z.boolean() }),
  /**
   * Sends one HTTP request, with the frame's body, and does not follow redirects. Completes with a `ResponseHead` and
   * the decoded body bytes that have already arrived.
   */
  op('fetch', {
    id: count,
    url: text(65_536),
    method: text(32),
    headers: z.array(z.tuple([text(256), text(65_536)])).check(z.maxLength(256)),
    /** Set by `fetch`. The `http` client gets a body as it was sent. */
    decompress: z.optional(z.boolean()),
  }),
  /** Completes with the next bytes of the response to `fetch`. Only one may be pending for each response. */
  op('pull', { id: count, fetch: count }),
  op('abort', { fetch: count }),
  /** Completes if the call is canceled or times out. Only a worker that has sent this gets a grace period. */
  op('await-stop', { id: count }),
  /** Sent only if the launch `isObserved`. `at` is `file:line`. */
  op('observed', { what: z.enum(['env', 'code', 'unsupported']), text: text(2000), at: z.optional(path) }),
  op('end', { outcome: jobOutcome }),
]);

export type WorkerMessage = z.infer<typeof workerMessage>;
export type FileRequest = z.infer<typeof fileRequest>;
export type OpenFlag = z.infer<typeof openFlag>;
export type JobOutcome = z.infer<typeof jobOutcome>;
export type FailureReason = z.infer<typeof failureReason>;
export type SchemaProblem = z.infer<typeof schemaProblem>;

export interface FileStat {
  kind: 'file' | 'directory' | 'link';
  /** The target of a symbolic link. */
  target?: string;
  inode: number;
  size: number;
  /** Permission bits only. */
  mode: number;
  atimeMs: number;
  mtimeMs: number;
  ctimeMs: number;
  birthtimeMs: number;
  readOnly: boolean;
}

export interface ResponseHead {
  status: number;
  statusText: string;
  /** Names are in lower case. A repeated header is repeated here. */
  headers: [string, string][];
}

/** `code` is an errno name such as `ENOENT`, or an envelope code such as `NETWORK_DENIED`. */
export interface ReplyError {
  code: string;
  message: string;
}

export type Reply<Value = unknown> = { value?: Value; error?: undefined } | { error: ReplyError };
export type Completion = { id: number } & Reply;

/** The type of the reply's value for each request. The others have no value. */
export interface ReplyValues {
  open: { handle: number; stat: FileStat };
  'write-file': string | undefined;
  stat: FileStat;
  lstat: FileStat;
  realpath: string;
  list: [name: string, kind: FileStat['kind']][];
  wait: Completion | null;
  fetch: ResponseHead & { ended: boolean };
  pull: { ended: boolean };
  'await-stop': StopCause;
}

/** Runs a script. The frame's body is the input as JSON, or empty. */
export interface RunJob {
  type: 'run';
  /** The paths of the skill's files below `/skill`. Sent once, with a worker's first run. */
  files?: string[];
  /** The links through which a module may be imported. Sent together with `files`. */
  links?: { path: string; target: string }[];
  memoryMb: number;
  /** Whether to create the next isolate as soon as this call ends. */
  prepareNext: boolean;
  launch: LaunchOptions;
}

export interface LaunchOptions {
  executionId: string;
  /** An absolute path below `/skill`. */
  entry: string;
  cwd: string;
  form: 'function' | 'program' | 'auto';
  args: string[];
  /** Whether a program also gets the input as its only argument. */
  inputAsArgument: boolean;
  env: Record<string, string>;
  outputLimit: number;
  /** The maximum size of an HTTP request's body, in bytes. */
  bodyLimit: number;
  isObserved: boolean;
}

/** Validates the JSON value in the frame's body against a schema. */
export interface CheckJob {
  type: 'check';
  subject: 'input' | 'output';
  /** The schema as JSON. */
  schema: string;
  memoryMb: number;
}

/** Follows the imports of `entry`, and runs none of the skill's code. Its only request is `source`. */
export interface ScanJob {
  type: 'scan';
  files: string[];
  entry: LaunchOptions['entry'];
}

/** Creates the next isolate, if the last run did not. It has no response, so the next job may follow at once. */
type PrepareJob = { type: 'prepare' };

export type Job = RunJob | CheckJob | ScanJob | PrepareJob;

/** Gives a jailed program access to its own files, since it cannot open any. It is in scope there as `bundle`. */
export interface Bundle {
  /** The exports of the native addon that the host named. */
  addon: unknown;
  /** The paths of the program's files. */
  names: string[];
  read(name: string): string;
  /** Runs a CommonJS file, once, and returns its exports. */
  load(name: string): unknown;
  /**
   * Set in a zygote, which is not jailed, so the program must call this before it reads from the host. It resolves once
   * in each copy of the process, after that copy is jailed.
   */
  fork?(): Promise<void>;
}

/** The exit code of a process that could not jail itself. The cause is on its stderr. */
export type JailFailedExitCode = 78;
