/** `sandbox tasks`. */
import type { Task } from '../../operations/tasks.ts';
import { formatColumns, formatTable } from '../terminal.ts';
import { type Action, parseCount, toResult } from './action.ts';

const stateOf = ({ canceledBy, handover }: Task) => (canceledBy ? 'canceled' : handover ? 'handed over' : 'open');

function formatTask(task: Task): string {
  const { taskId, caller, steps, lastUsedAt, canceledBy, handover } = task;
  return formatColumns([
    ['Task', taskId],
    ['Caller', caller],
    ['State', canceledBy ? `canceled by ${canceledBy}` : stateOf(task)],
    ['Steps', String(steps)],
    ['Last used', lastUsedAt],
    ['Hand-over', handover ? `at ${handover.at}, as ${handover.reason}` : undefined],
    [
      'Failures',
      handover?.failures.map(({ executionId, skill, code, message }) => `${executionId} ${code} ${skill}: ${message}`),
    ],
  ]);
}

export const TASK_ACTIONS = {
  async 'tasks list'({ tasks }, _args, { caller, handedOver, limit }) {
    return toResult(await tasks.list({ caller, handedOver, limit: parseCount('--limit', limit) }), (all) => {
      const rows = all.map((task) => [task.lastUsedAt, stateOf(task), String(task.steps), task.caller, task.taskId]);
      return formatTable(['last used', 'state', 'steps', 'caller', 'task'], rows, 'No task fits.');
    });
  },
  'tasks show': async ({ tasks }, [id = ''], { caller }) => toResult(await tasks.show(id, { caller }), formatTask),
  'tasks cancel': async ({ tasks }, [id = ''], { caller, by }) =>
    toResult(await tasks.cancel(id, { caller, by }), formatTask),
  'tasks reset': async ({ tasks }, [id = ''], { caller }) => toResult(await tasks.reset(id, { caller }), formatTask),
} satisfies Record<string, Action>;
