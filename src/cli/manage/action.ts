/** What a command that works on the state is. */
import type { Operations } from '../../operations/operations.ts';
import type { RuntimeServices } from '../../runtime/services.ts';
import { type ExecFlags, usageError } from '../flags.ts';

type Text =
  | 'by'
  | 'reason'
  | 'namespace'
  | 'path'
  | 'ref'
  | 'canary'
  | 'format'
  | 'status'
  | 'skill'
  | 'since'
  | 'role'
  | 'expires';
type Amount = 'parent' | 'before' | 'offset' | 'length' | 'age' | 'calls' | 'size';
/** `--limit` is a count for a list, and `K=V` for a call. */
export type ActionFlags = Omit<ExecFlags, 'limit'> &
  Partial<
    Record<Text | Amount, string> &
      Record<'all' | 'replace' | 'home' | 'strict' | 'handedOver' | 'remember' | 'original', boolean>
  > & {
    limit?: string | string[];
  };

export interface ActionResult {
  /** For `--json`. Undefined where the action has printed all itself. */
  value?: unknown;
  text(): string;
  failed?: boolean;
}

export type Action = (
  sandbox: Operations,
  args: string[],
  flags: ActionFlags,
  host: RuntimeServices,
) => Promise<ActionResult>;

export const toResult = <Value>(value: Value, view: (value: Value) => string): ActionResult => ({
  value,
  text: () => view(value),
});

export function parseCount(flag: string, raw: string | string[] | undefined, min = 1): number | undefined {
  if (raw === undefined) return undefined;
  if (/^\d{1,15}$/.test(String(raw).trim()) && Number(raw) >= min) return Number(raw);
  throw usageError(`${flag} takes a whole number from ${min} on, and got "${raw}".`, `Write it as in ${flag} 20.`);
}

export function parseChoice<Word extends string>(
  flag: string,
  raw: string | undefined,
  words: readonly Word[],
): Word | undefined {
  const word = words.find((word) => word === raw);
  if (raw === undefined || word) return word;
  throw usageError(`${flag} does not know "${raw}".`, `It takes ${words.join(', ')}.`);
}
