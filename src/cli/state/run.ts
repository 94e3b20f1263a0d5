/** Runs one of the commands that work on the catalog and the state. */
import { SandboxError } from '../../errors.ts';
import { operationsOf } from '../../operations/operations.ts';
import { Runtime } from '../../runtime/runtime.ts';
import { toSetup } from '../flags.ts';
import { listenersFor } from '../listeners.ts';
import { errorAsJson, toJson } from '../terminal.ts';
import type { Action, Flags } from './action.ts';
import { APPROVAL_ACTIONS } from './approvals.ts';
import { CATALOG_ACTIONS } from './catalog.ts';
import { CHANGE_ACTIONS } from './changes.ts';
import { HISTORY_ACTIONS } from './history.ts';
import { TASK_ACTIONS } from './tasks.ts';
import { TOKEN_ACTIONS } from './tokens.ts';
import { VERSION_ACTIONS } from './versions.ts';

export const ACTIONS = {
  ...CATALOG_ACTIONS,
  ...VERSION_ACTIONS,
  ...APPROVAL_ACTIONS,
  ...CHANGE_ACTIONS,
  ...HISTORY_ACTIONS,
  ...TASK_ACTIONS,
  ...TOKEN_ACTIONS,
};

export async function runAction(name: keyof typeof ACTIONS, args: string[], flags: Flags): Promise<number> {
  const asJson = flags.json || flags.format === 'json';
  let runtime: Runtime | undefined;
  try {
    runtime = new Runtime({ ...toSetup(flags), ...(await listenersFor({})) }, { staysUp: false });
    const action: Action = ACTIONS[name];
    const { value, text, failed } = await action(operationsOf(runtime), args, flags, runtime.services);
    process.stdout.write(asJson && value !== undefined ? toJson(value) : text());
    return failed ? 1 : 0;
  } catch (error) {
    if (asJson && error instanceof SandboxError) process.stdout.write(errorAsJson(error));
    throw error;
  } finally {
    await runtime?.close();
  }
}
