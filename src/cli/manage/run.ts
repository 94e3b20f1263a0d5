/** Runs a management command, and prints its result as text or JSON. */
import { createOperations } from '../../operations/operations.ts';
import { formatJson } from '../terminal.ts';
import { withRuntime } from '../with-runtime.ts';
import type { Action, ActionFlags } from './action.ts';
import { APPROVAL_ACTIONS } from './approvals.ts';
import { CACHE_ACTIONS } from './cache.ts';
import { CATALOG_ACTIONS } from './catalog.ts';
import { CHANGE_ACTIONS } from './changes.ts';
import { EXECUTION_ACTIONS } from './executions.ts';
import { TASK_ACTIONS } from './tasks.ts';
import { TOKEN_ACTIONS } from './tokens.ts';
import { VERSION_ACTIONS } from './versions.ts';

const ACTIONS = {
  ...CATALOG_ACTIONS,
  ...VERSION_ACTIONS,
  ...APPROVAL_ACTIONS,
  ...CHANGE_ACTIONS,
  ...EXECUTION_ACTIONS,
  ...CACHE_ACTIONS,
  ...TASK_ACTIONS,
  ...TOKEN_ACTIONS,
};

export type ActionName = keyof typeof ACTIONS;

export function runAction(name: ActionName, args: string[], flags: ActionFlags): Promise<number> {
  const json = flags.json || flags.format === 'json';
  return withRuntime({ ...flags, json }, async (runtime) => {
    const action: Action = ACTIONS[name];
    const { value, text, failed } = await action(createOperations(runtime), args, flags, runtime.services);
    process.stdout.write(json && value !== undefined ? formatJson(value) : text());
    return failed ? 1 : 0;
  });
}
