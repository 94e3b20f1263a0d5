/** All that lasts: one SQLite file, and the folders beside it. */
import { hash, randomUUID } from 'node:crypto';
import { existsSync, readdirSync, renameSync, rmSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import { getErrorCode } from '../errors.ts';
import { defaultStateDir } from '../paths.ts';
import { MB } from '../units.ts';
import { Approvals } from './approvals.ts';
import { Database } from './database.ts';
import { Denials } from './denials.ts';
import { DiskQuota } from './disk-quota.ts';
import { Health } from './health.ts';
import { History } from './history.ts';
import { ProcessRegistry } from './process-registry.ts';
import { Quotas } from './quotas.ts';
import { Results } from './results.ts';
import { getRetention, prune } from './retention.ts';
import { SkillCopies } from './skill-copies.ts';
import { chooseStateDir } from './state-dir.ts';
import { type TaskKey, Tasks } from './tasks.ts';
import { Tokens } from './tokens.ts';
import { Versions } from './versions.ts';

const RETRY_INTERVAL_MS = 1000;
const CLEANUP_INTERVAL = { calls: 200, bytes: 16 * MB, ms: 600_000 };

/** No text that a caller or a skill chose becomes part of a path. */
const toDirName = (...parts: string[]) => hash('sha256', JSON.stringify(parts)).slice(0, 32);

export class Store {
  readonly dir: string;
  readonly database: Database;
  readonly history: History;
  readonly approvals: Approvals;
  readonly denials: Denials;
  readonly versions: Versions;
  readonly skillCopies: SkillCopies;
  readonly results: Results;
  readonly quotas: Quotas;
  readonly health: Health;
  readonly tasks: Tasks;
  readonly tokens: Tokens;
  readonly diskQuota: DiskQuota;
  readonly processes: ProcessRegistry;
  readonly #failedWrites: (() => void)[] = [];
  #cleanup: Promise<void> | undefined;
  #cleanedAt = 0;
  #hasGrown = false;

  constructor(explicitDir?: string) {
    this.dir = chooseStateDir(explicitDir === undefined ? defaultStateDir() : resolve(explicitDir));
    this.database = new Database(this.dir, explicitDir !== undefined || Boolean(process.env.SANDBOX_STATE));
    this.processes = new ProcessRegistry(this.database);
    this.history = new History(this.database, this.processes);
    this.approvals = new Approvals(this.database, this.processes);
    this.denials = new Denials(this.database, this.processes);
    this.versions = new Versions(this.database, this.processes);
    this.skillCopies = new SkillCopies(this.dir);
    this.results = new Results(this.database, this.processes);
    this.quotas = new Quotas(this.database, this.processes);
    this.health = new Health(this.database, this.processes);
    this.tasks = new Tasks(this.database, this.processes);
    this.tokens = new Tokens(this.database, this.processes);
    this.diskQuota = new DiskQuota(this.database, (caller) => this.#dirsOf(caller));
  }

  /** A skill picks its own name, so where it came from is part of whose HOME this is. Without a caller: all of them. */
  homeDir(origin: string, name: string, caller?: string): string {
    return join(this.dir, 'homes', toDirName(origin, name), caller === undefined ? '' : toDirName(caller));
  }

  /** What a remote caller has uploaded, and what its calls have written. Without a caller: all of them. */
  filesDir(caller?: string): string {
    return join(this.dir, 'files', caller === undefined ? '' : toDirName(caller));
  }

  taskDir({ caller, taskId }: TaskKey): string {
    return join(this.dir, 'tasks', toDirName(caller, taskId));
  }

  /** The folders that grow with what this caller does. */
  #dirsOf(caller: string): string[] {
    const [homes, tasks] = [join(this.dir, 'homes'), join(this.dir, 'tasks')];
    const ownTasks = existsSync(tasks)
      ? this.database.all<TaskKey>('SELECT caller, id AS taskId FROM tasks WHERE caller = ?', caller)
      : [];
    return [
      this.filesDir(caller),
      ...(existsSync(homes) ? readdirSync(homes) : []).map((skill) => join(homes, skill, toDirName(caller))),
      ...ownTasks.map((task) => this.taskDir(task)),
    ];
  }

  /** A folder is moved away first, so that a call which is saving into it cannot leave half of it behind. */
  removeDir(dir: string): void {
    if (!existsSync(dir)) return;
    const trashPath = `${dir}.${randomUUID()}`;
    renameSync(dir, trashPath);
    rmSync(trashPath, { recursive: true, force: true, maxRetries: 3 });
  }

  /** For a write that has failed, and whose loss would leave a seat or a key taken for as long as this process lives. */
  retryLater(write: () => void): void {
    if (this.#failedWrites.push(write) === 1) setTimeout(() => this.#retryFailedWrites(), RETRY_INTERVAL_MS).unref();
  }

  #retryFailedWrites(): void {
    try {
      for (; this.#failedWrites.length > 0; this.#failedWrites.shift()) this.#failedWrites[0]?.();
    } catch (error) {
      // Only the store can get better.
      if (getErrorCode(error) !== 'STORE_UNAVAILABLE') this.#failedWrites.shift();
      if (this.#failedWrites.length > 0) setTimeout(() => this.#retryFailedWrites(), RETRY_INTERVAL_MS).unref();
    }
  }

  /** Starts tidying in the background, if it is due. `seq` is the number of the record that was just written, if any. */
  afterCall(seq: number | undefined): void {
    this.#hasGrown ||= Number(seq) % CLEANUP_INTERVAL.calls === 0 || this.results.bytesWritten > CLEANUP_INTERVAL.bytes;
    const isDue = () => this.#hasGrown || Date.now() - this.#cleanedAt >= CLEANUP_INTERVAL.ms;
    if (this.#cleanup || !isDue()) return;
    this.#cleanup = setImmediate()
      .then(() => {
        // Another process may have done it.
        this.#cleanedAt = this.database.value<number>("SELECT value FROM settings WHERE name = 'tidied'") ?? 0;
        if (isDue()) return this.cleanUp();
      })
      // Whatever is wrong with the store, the next call meets it and reports it.
      .catch(() => {})
      .finally(() => {
        this.#cleanup = undefined;
      });
  }

  /** Removes what is past its time or the retention, in steps that let calls through. */
  async cleanUp(): Promise<void> {
    [this.#cleanedAt, this.#hasGrown, this.results.bytesWritten] = [Date.now(), false, 0];
    this.history.failAbandoned();
    for (const _ of prune(this.database)) await setImmediate();
    const idleSince = Date.now() - getRetention(this.database).ageMs;
    for (let idle = this.tasks.removeIdle(idleSince); idle.length > 0; idle = this.tasks.removeIdle(idleSince)) {
      for (const task of idle) this.removeDir(this.taskDir(task));
      await setImmediate();
    }
    this.processes.removeDead();
    this.database.refillReserve();
    this.database.run("REPLACE INTO settings VALUES ('tidied', ?)", this.#cleanedAt);
  }

  async close(): Promise<void> {
    await this.#cleanup;
    this.#retryFailedWrites();
    this.#failedWrites.length = 0;
    this.database.close();
    this.processes.close();
  }
}
