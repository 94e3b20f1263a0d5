/** Runs one of the commands that work on the catalog and the state. */
import { SandboxError } from '../../errors.ts';
import { createOperations } from '../../operations/operations.ts';
import { Runtime } from '../../runtime/runtime.ts';
import { toSandboxOptions } from '../flags.ts';
import { createListeners } from '../listeners.ts';
import { formatErrorAsJson, formatJson } from '../terminal.ts';
import type { Action, ActionFlags } from './action.ts';
import { APPROVAL_ACTIONS } from './approvals.ts';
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
  ...TASK_ACTIONS,
  ...TOKEN_ACTIONS,
};

export type ActionName = keyof typeof ACTIONS;

export async function runAction(name: ActionName, args: string[], flags: ActionFlags): Promise<number> {
  const asJson = flags.json || flags.format === 'json';
  let runtime: Runtime | undefined;
  try {
    runtime = new Runtime({ ...toSandboxOptions(flags), ...(await createListeners({})) }, { staysUp: false });
    const action: Action = ACTIONS[name];
    const { value, text, failed } = await action(createOperations(runtime), args, flags, runtime.services);
    process.stdout.write(asJson && value !== undefined ? formatJson(value) : text());
    return failed ? 1 : 0;
  } catch (error) {
    if (asJson && error instanceof SandboxError) process.stdout.write(formatErrorAsJson(error));
    throw error;
  } finally {
    await runtime?.close();
  }
}
