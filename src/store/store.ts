/** All that lasts: one SQLite file, and the folders beside it. */
import { hash, randomUUID } from 'node:crypto';
import { existsSync, readdirSync, renameSync, rmSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import { codeOf } from '../errors.ts';
import { stateDir } from '../paths.ts';
import { MB } from '../units.ts';
import { Approvals } from './approvals.ts';
import { Content } from './content.ts';
import { Database } from './database.ts';
import { Denials } from './denials.ts';
import { FairSpace } from './fair-space.ts';
import { stateFolderIn } from './folder.ts';
import { Health } from './health.ts';
import { History } from './history.ts';
import { Presence } from './presence.ts';
import { Quotas } from './quotas.ts';
import { Results } from './results.ts';
import { prune, retentionOf } from './retention.ts';
import { type TaskKey, Tasks } from './tasks.ts';
import { Tokens } from './tokens.ts';
import { Versions } from './versions.ts';

const RETRY_MS = 1000;
const TIDY_EVERY = { calls: 200, bytes: 16 * MB, ms: 600_000 };

/** No text that a caller or a skill chose becomes part of a path. */
const nameFor = (...parts: string[]) => hash('sha256', JSON.stringify(parts)).slice(0, 32);

export class Store {
  readonly folder: string;
  readonly database: Database;
  readonly history: History;
  readonly approvals: Approvals;
  readonly denials: Denials;
  readonly versions: Versions;
  readonly content: Content;
  readonly results: Results;
  readonly quotas: Quotas;
  readonly health: Health;
  readonly tasks: Tasks;
  readonly tokens: Tokens;
  readonly space: FairSpace;
  readonly presence: Presence;
  readonly #owed: (() => void)[] = [];
  #tidying: Promise<void> | undefined;
  #tidiedAt = 0;
  #hasGrown = false;

  constructor(named?: string) {
    this.folder = stateFolderIn(named === undefined ? stateDir() : resolve(named));
    this.database = new Database(this.folder, named !== undefined || Boolean(process.env.SANDBOX_STATE));
    this.presence = new Presence(this.database);
    this.history = new History(this.database, this.presence);
    this.approvals = new Approvals(this.database, this.presence);
    this.denials = new Denials(this.database);
    this.versions = new Versions(this.database);
    this.content = new Content(this.folder);
    this.results = new Results(this.database, this.presence);
    this.quotas = new Quotas(this.database, this.presence);
    this.health = new Health(this.database);
    this.tasks = new Tasks(this.database);
    this.tokens = new Tokens(this.database);
    this.space = new FairSpace(this.database, (caller) => this.#foldersOf(caller));
  }

  /** A skill picks its own name, so where it came from is part of whose HOME this is. Without a caller: all of them. */
  homeFolder(origin: string, name: string, caller?: string): string {
    return join(this.folder, 'homes', nameFor(origin, name), caller === undefined ? '' : nameFor(caller));
  }

  /** What a remote caller has uploaded, and what its calls have written. Without a caller: all of them. */
  filesFolder(caller?: string): string {
    return join(this.folder, 'files', caller === undefined ? '' : nameFor(caller));
  }

  taskFolder({ caller, taskId }: TaskKey): string {
    return join(this.folder, 'tasks', nameFor(caller, taskId));
  }

  /** The folders that grow with what this caller does. */
  #foldersOf(caller: string): string[] {
    const [homes, tasks] = [join(this.folder, 'homes'), join(this.folder, 'tasks')];
    const ownTasks = existsSync(tasks)
      ? this.database.all<TaskKey>('SELECT caller, id AS taskId FROM tasks WHERE caller = ?', caller)
      : [];
    return [
      this.filesFolder(caller),
      ...(existsSync(homes) ? readdirSync(homes) : []).map((skill) => join(homes, skill, nameFor(caller))),
      ...ownTasks.map((task) => this.taskFolder(task)),
    ];
  }

  /** A folder is moved away first, so that a call which is saving into it cannot leave half of it behind. */
  removeFolder(folder: string): void {
    if (!existsSync(folder)) return;
    const away = `${folder}.${randomUUID()}`;
    renameSync(folder, away);
    rmSync(away, { recursive: true, force: true, maxRetries: 3 });
  }

  /** For a write that has failed, and whose loss would leave a seat or a key taken for as long as this process lives. */
  retryLater(write: () => void): void {
    if (this.#owed.push(write) === 1) setTimeout(() => this.#payUp(), RETRY_MS).unref();
  }

  #payUp(): void {
    try {
      for (; this.#owed.length > 0; this.#owed.shift()) this.#owed[0]?.();
    } catch (error) {
      // Only the store can get better.
      if (codeOf(error) !== 'STORE_UNAVAILABLE') this.#owed.shift();
      if (this.#owed.length > 0) setTimeout(() => this.#payUp(), RETRY_MS).unref();
    }
  }

  /** Starts tidying in the background, if it is due. `seq` is the number of the record that was just written, if any. */
  afterCall(seq: number | undefined): void {
    this.#hasGrown ||= Number(seq) % TIDY_EVERY.calls === 0 || this.results.bytesWritten > TIDY_EVERY.bytes;
    const isDue = () => this.#hasGrown || Date.now() - this.#tidiedAt >= TIDY_EVERY.ms;
    if (this.#tidying || !isDue()) return;
    this.#tidying = setImmediate()
      .then(() => {
        // Another process may have done it.
        this.#tidiedAt =
          this.database.get<{ value: number }>("SELECT value FROM settings WHERE name = 'tidied'")?.value ?? 0;
        if (isDue()) return this.tidy();
      })
      // Whatever is wrong with the store, the next call meets it and reports it.
      .catch(() => {})
      .finally(() => {
        this.#tidying = undefined;
      });
  }

  /** Removes what is past its time or the retention, in steps that let calls through. */
  async tidy(): Promise<void> {
    [this.#tidiedAt, this.#hasGrown, this.results.bytesWritten] = [Date.now(), false, 0];
    this.history.settleAbandoned();
    for (const _ of prune(this.database)) await setImmediate();
    const idleSince = Date.now() - retentionOf(this.database).ageMs;
    for (let idle = this.tasks.removeIdle(idleSince); idle.length > 0; idle = this.tasks.removeIdle(idleSince)) {
      for (const task of idle) this.removeFolder(this.taskFolder(task));
      await setImmediate();
    }
    this.presence.sweep();
    this.database.refillReserve();
    this.database.run("REPLACE INTO settings VALUES ('tidied', ?)", this.#tidiedAt);
  }

  async close(): Promise<void> {
    await this.#tidying;
    this.#payUp();
    this.#owed.length = 0;
    this.database.close();
    this.presence.close();
  }
}
