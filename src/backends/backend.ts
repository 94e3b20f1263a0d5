/** What the call pipeline asks of a place to run code. */
import type { Broker } from '../broker/broker.ts';
import type { SandboxError } from '../errors.ts';
import type { EffectivePolicy } from '../policy/effective.ts';
import type { Skill } from '../skill/skill.ts';

export type BackendName = 'isolate' | 'container';

export interface Run {
  skill: Skill;
  script: string;
  policy: EffectivePolicy;
  broker: Broker;
  signal: AbortSignal;
  form: 'function' | 'program' | 'auto';
  /** JSON, if the call has an input. */
  input: Buffer | undefined;
  inputAsArgument: boolean;
  args: string[];
  stdin: Buffer;
}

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
}
