/** A request to validate a call's input or output against a JSON Schema in the skill's manifest, and its result. */
import type { EffectivePolicy } from '../policy/effective.ts';
import type { SchemaProblem } from './isolate/protocol.ts';

export interface SchemaCheck {
  subject: 'input' | 'output';
  schema: string;
  json: Buffer;
  /** The digest of the skill that the schema belongs to. */
  digest: string;
  policy: EffectivePolicy;
  signal: AbortSignal;
  caller?: string;
}

export interface CheckResult {
  /** The first few problems, out of `total`. */
  problems: SchemaProblem[];
  total: number;
  /** For a valid input: the input with the schema's defaults applied. */
  filled: Buffer;
}
