/** Implements the `sandbox tasks` commands. */
import type { Task } from '../../operations/tasks.ts';
import { parseCount } from '../flags.ts';
import { formatColumns, formatTable } from '../terminal.ts';
import { type Action, toResult } from './action.ts';

const stateOf = ({ canceledBy, handover }: Task) => (canceledBy ? 'canceled' : handover ? 'handed over' : 'open');

function formatTask(task: Task): string {
  const { taskId, caller, steps, lastUsedAt, canceledBy, handover } = task;
  const failures = handover?.failures.map((call) => `${call.executionId} ${call.code} ${call.skill}: ${call.message}`);
  return formatColumns([
    ['Task', taskId],
    ['Caller', caller],
    ['State', canceledBy ? `canceled by ${canceledBy}` : stateOf(task)],
    ['Steps', String(steps)],
    ['Last used', lastUsedAt],
    ['Hand-over', handover ? `at ${handover.at}, because ${handover.reason}` : undefined],
    ['Failures', failures],
  ]);
}

export const TASK_ACTIONS = {
  async 'tasks list'({ tasks }, _args, { caller, handedOver, limit }) {
    return toResult(await tasks.list({ caller, handedOver, limit: parseCount('--limit', limit) }), (all) => {
      const rows = all.map((task) => [task.lastUsedAt, stateOf(task), task.steps, task.caller, task.taskId]);
      return formatTable(['last used', 'state', 'steps', 'caller', 'task'], rows, 'No tasks match.');
    });
  },
  'tasks show': async ({ tasks }, [id = ''], { caller }) => toResult(await tasks.show(id, { caller }), formatTask),
  'tasks cancel': async ({ tasks }, [id = ''], { caller, by }) =>
    toResult(await tasks.cancel(id, { caller, by }), formatTask),
  'tasks reset': async ({ tasks }, [id = ''], { caller }) => toResult(await tasks.reset(id, { caller }), formatTask),
} satisfies Record<string, Action>;
