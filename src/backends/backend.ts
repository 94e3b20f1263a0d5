/** What the call pipeline asks of a place to run code. */
import type { Readable } from 'node:stream';
import type { Broker } from '../broker/broker.ts';
import type { EventLog } from '../broker/event-log.ts';
import type { SandboxError } from '../errors.ts';
import type { EffectivePolicy } from '../policy/effective.ts';
import type { RunnableSkill } from '../skill/skill.ts';

export type BackendName = 'isolate' | 'container' | 'host';

/** One of the skill's files, or a shell command. */
export type Program = { script: string; command?: undefined } | { script?: undefined; command: string };

/** What is known of a call before it is approved. */
export interface Prospect {
  skill: RunnableSkill;
  /** Undefined for a shell command. */
  script: string | undefined;
  policy: EffectivePolicy;
  journal: EventLog;
  signal: AbortSignal;
  /** Whose share of the workers it uses. Default: `local`. */
  caller?: string;
}

export interface Plan {
  /** The packages that have to be downloaded first, for a person to read. */
  downloads: string[];
  download(): Promise<void>;
  run(run: Run): Promise<RunOutcome>;
}

export type Run = Program & {
  skill: RunnableSkill;
  policy: EffectivePolicy;
  broker: Broker;
  signal: AbortSignal;
  caller?: string;
  form: 'function' | 'program' | 'auto';
  /** JSON, if the call has an input. */
  input: Buffer | undefined;
  inputAsArgument: boolean;
  args: string[];
  /** A stream is read while the skill runs, as it may never end. */
  stdin: Buffer | Readable;
  /** Awaited once the run has a worker, before its files are read: it puts them in place. It may be called again. */
  onScheduled?(): Promise<void>;
  /** Awaited just before any of the skill's code can run. If it throws, the skill does not start. */
  onStart?(): void | Promise<void>;
};

export type RunEnding =
  | { kind: 'returned'; json: string }
  | { kind: 'exited'; exitCode: number }
  | { kind: 'threw'; message: string; stack?: string; code?: string; inFunction: boolean }
  /** The sandbox ended the run: a limit, a cancellation, or code that cannot be loaded. */
  | { kind: 'stopped'; error: SandboxError };

export interface Usage {
  cpuMs: number;
  peakMemoryBytes: number;
}

export interface RunOutcome {
  ending: RunEnding;
  usage: Usage;
  /** The backend's own diagnosis of why the skill crashed, such as a missing program. */
  likelyCause?: SandboxError;
}
