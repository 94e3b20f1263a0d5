/** Stores the step count and recent outcomes of each task. A task id is unique only together with its caller. */
import type { ErrorCode } from '../errors.ts';
import { parseJson } from '../json.ts';
import { Table } from './table.ts';

export interface TaskFailure {
  executionId: string;
  skill: string;
  code: ErrorCode;
  message: string;
}

/** Why a task was stopped and handed over to a person. */
export interface Handover {
  at: string;
  reason: string;
  /** The most recent failures, oldest first. */
  failures: TaskFailure[];
}

export interface TaskState {
  steps: number;
  canceledBy: string | null;
  handover: Handover | null;
  progress: {
    hasRead: boolean;
    failuresInARow: number;
    failures: TaskFailure[];
    /** For loop detection: each recent call, its last outcome, and its repeats since the task last made progress. */
    seen: [call: string, outcome: string, times: number][];
    /** When the counts in `seen` began, in milliseconds since 1970. */
    countedSince?: number;
    /** How often a change to each path in the workspace has restarted those counts since the task last made progress. */
    restarts?: [path: string, times: number][];
  };
}

export type TaskKey = { caller: string; taskId: string };
export type StoredTask = TaskKey & TaskState & { touchedAt: number };
type Row = Omit<StoredTask, 'handover' | 'progress'> & { handover: string | null; progress: string };

const createTaskState = (): TaskState => ({
  steps: 0,
  canceledBy: null,
  handover: null,
  progress: { hasRead: false, failuresInARow: 0, failures: [], seen: [] },
});

export class Tasks extends Table {
  get({ caller, taskId }: TaskKey): TaskState {
    return this.findById(taskId, caller)[0] ?? createTaskState();
  }

  /** Runs `change` in a transaction, and stores the state as `change` has modified it. */
  update<Result>(key: TaskKey, change: (state: TaskState) => Result): Result {
    return this.db.transaction(() => {
      const state = this.get(key);
      const result = change(state);
      const { steps, canceledBy, handover, progress } = state;
      // Both hold error messages, and progress also holds hashes of inputs and results.
      const encrypt = (value: object | null) => value && this.db.cipher.encrypt(JSON.stringify(value));
      const values = [key.caller, key.taskId, steps, Date.now(), canceledBy, encrypt(handover), encrypt(progress)];
      this.db.run('REPLACE INTO tasks VALUES (?, ?, ?, ?, ?, ?, ?)', ...values);
      return result;
    });
  }

  reset(key: TaskKey): void {
    this.update(key, (state) => Object.assign(state, createTaskState()));
  }

  findById(taskId: string, caller: string | undefined): StoredTask[] {
    return this.#select('id = ? AND caller = coalesce(?, caller)', taskId, caller ?? null);
  }

  /** The most recently used first. */
  list(onlyHandedOver: boolean, caller: string | undefined, limit: number): StoredTask[] {
    const condition =
      '(handover IS NOT NULL OR NOT ?) AND caller = coalesce(?, caller) ORDER BY touched_at DESC LIMIT ?';
    return this.#select(condition, Number(onlyHandedOver), caller ?? null, limit);
  }

  /** Removes some of the tasks that have not been used since `time`, and returns them. */
  removeIdle(time: number): TaskKey[] {
    const sql = `DELETE FROM tasks WHERE rowid IN (SELECT rowid FROM tasks WHERE touched_at < ? LIMIT 20)
      RETURNING caller, id AS taskId`;
    return this.db.all(sql, time);
  }

  #select(condition: string, ...values: (string | number | null)[]): StoredTask[] {
    const sql = `SELECT caller, id AS taskId, steps, touched_at AS touchedAt, canceled_by AS canceledBy, handover, progress
      FROM tasks WHERE ${condition}`;
    const decrypt = (stored: string | null) => stored && parseJson(this.db.cipher.decrypt(stored));
    const rows = this.db.all<Row>(sql, ...values);
    return rows.map((row) => ({ ...row, handover: decrypt(row.handover), progress: decrypt(row.progress) }));
  }
}
