/** The interface of an action, which is the code behind one management command such as `approvals list`. */
import type { Operations } from '../../operations/operations.ts';
import type { RuntimeServices } from '../../runtime/services.ts';
import type { ExecFlags } from '../flags.ts';

type TextFlag =
  'by' | 'qualifier' | 'reason' | 'namespace' | 'path' | 'ref' | 'format' | 'status' | 'skill' | 'role' | 'host';
type AmountFlag = 'canary' | 'offset' | 'length' | 'age' | 'calls' | 'size' | 'expires';
type HistoryFlag = 'since' | 'parent' | 'before';
type Switch = 'all' | 'always' | 'replace' | 'home' | 'strict' | 'handedOver' | 'remember' | 'original';

/** The flags of all management commands. `limit` is a count in lists, and `K=V` pairs in `test` and `promote`. */
export type ActionFlags = Omit<ExecFlags, 'limit'> & { limit?: string | string[] } & Partial<
    Record<TextFlag | AmountFlag | HistoryFlag, string> & Record<Switch, boolean>
  >;

export interface ActionResult {
  /** What `--json` prints. Undefined if the action has already printed its output. */
  value?: unknown;
  /** Returns what is printed without `--json`. */
  text(): string;
  /** Makes the command exit with 1. */
  failed?: boolean;
}

export type Action = (
  sandbox: Operations,
  args: string[],
  flags: ActionFlags,
  services: RuntimeServices,
) => Promise<ActionResult>;

export function toResult<Value>(value: Value, format: (value: Value) => string): ActionResult {
  return { value, text: () => format(value) };
}
