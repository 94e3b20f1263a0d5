/** Lists, cancels and resets tasks. A task is a group of an agent's calls that share step and loop limits. */
import * as z from 'zod/mini';
import { invalidInput } from '../errors.ts';
import { labelSchema, validateOptions } from '../runtime/call.ts';
import type { Runtime } from '../runtime/runtime.ts';
import type { Handover, StoredTask } from '../store/tasks.ts';
import { toIsoTime } from '../units.ts';
import { cancelAndWait } from './executions.ts';
import { type ActorOptions, actorName, actorShape, limitSchema, notFound } from './validation.ts';

export interface Task {
  taskId: string;
  caller: string;
  steps: number;
  lastUsedAt: string;
  canceledBy: string | null;
  /** Set when the task needs a person, because it failed repeatedly or ran out of steps. */
  handover: Handover | null;
}

/** `caller` is required only if several callers have used the same task id. */
type TaskOwner = { caller?: string };

export interface Tasks {
  /** Most recently used first. By default, returns up to 50. */
  list(filter?: TaskOwner & { handedOver?: boolean; limit?: number }): Promise<Task[]>;
  show(taskId: string, options?: TaskOwner): Promise<Task>;
  /** Cancels the task's calls, and rejects new ones until the task is reset. `canceled` lists the calls' ids. */
  cancel(taskId: string, options?: TaskOwner & ActorOptions): Promise<Task & { canceled: string[] }>;
  /** Clears the task's step count, hand-over and shared working directory. */
  reset(taskId: string, options?: TaskOwner): Promise<Task>;
}

function toTask({ taskId, caller, steps, touchedAt, canceledBy, handover }: StoredTask): Task {
  return { taskId, caller, steps, lastUsedAt: toIsoTime(touchedAt), canceledBy, handover };
}

export function createTaskOperations(runtime: Runtime): Tasks {
  const { store } = runtime.services;
  function find(taskId: string, options: TaskOwner, shape = {}): Task {
    validateOptions({ ...shape, caller: labelSchema }, options, 'the method with (taskId, options)');
    const all = store.tasks.findById(String(taskId), options.caller).map(toTask);
    if (!all[0]) throw notFound('task', String(taskId));
    if (all.length === 1) return all[0];
    const hint = `Pick one with the caller option (--caller): ${all.map(({ caller }) => caller).join(', ')}.`;
    throw invalidInput(`More than one caller has a task ${taskId}.`, hint);
  }

  return {
    async list(filter = {}) {
      validateOptions({ caller: labelSchema, handedOver: z.boolean(), limit: limitSchema }, filter, 'list(filter)');
      return store.tasks.list(filter.handedOver ?? false, filter.caller, filter.limit ?? 50).map(toTask);
    },
    show: async (taskId, options = {}) => find(taskId, options),
    async cancel(taskId, options = {}) {
      const [{ caller }, actor] = [find(taskId, options, actorShape), actorName(options)];
      store.database.urgentTransaction(() =>
        store.tasks.update({ taskId, caller }, (task) => Object.assign(task, { canceledBy: actor })),
      );
      const canceled = await cancelAndWait(runtime, { taskId, caller }, actor);
      return { ...find(taskId, { caller }), canceled };
    },
    async reset(taskId, options = {}) {
      const task = find(taskId, options);
      store.tasks.reset(task);
      store.removeDir(store.taskDir(task));
      return find(taskId, options);
    },
  };
}
