/** All that lasts: one SQLite file, and the folders beside it. */
import { hash } from 'node:crypto';
import { rmSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import { stateDir } from '../paths.ts';
import { MB } from '../units.ts';
import { Approvals } from './approvals.ts';
import { Content } from './content.ts';
import { Database } from './database.ts';
import { Health } from './health.ts';
import { History } from './history.ts';
import { Presence } from './presence.ts';
import { Quotas } from './quotas.ts';
import { Results } from './results.ts';
import { prune, retentionOf } from './retention.ts';
import { type TaskKey, Tasks } from './tasks.ts';
import { Tokens } from './tokens.ts';
import { Versions } from './versions.ts';

const TIDY_EVERY = { calls: 200, bytes: 16 * MB, ms: 600_000 };

/** No text that a caller or a skill chose becomes part of a path. */
const nameFor = (...parts: string[]) => hash('sha256', JSON.stringify(parts)).slice(0, 32);

export class Store {
  readonly folder: string;
  readonly database: Database;
  readonly history: History;
  readonly approvals: Approvals;
  readonly versions: Versions;
  readonly content: Content;
  readonly results: Results;
  readonly quotas: Quotas;
  readonly health: Health;
  readonly tasks: Tasks;
  readonly tokens: Tokens;
  readonly #presence: Presence;
  #tidying: Promise<void> | undefined;
  #tidiedAt = 0;
  #hasGrown = false;

  constructor(named?: string) {
    this.folder = named === undefined ? stateDir() : resolve(named);
    this.database = new Database(this.folder, named !== undefined || Boolean(process.env.SANDBOX_STATE));
    this.#presence = new Presence(this.database);
    this.history = new History(this.database, this.#presence);
    this.approvals = new Approvals(this.database);
    this.versions = new Versions(this.database);
    this.content = new Content(this.folder);
    this.results = new Results(this.database, this.#presence);
    this.quotas = new Quotas(this.database, this.#presence);
    this.health = new Health(this.database);
    this.tasks = new Tasks(this.database);
    this.tokens = new Tokens(this.database);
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
      for (const task of idle) rmSync(this.taskFolder(task), { recursive: true, force: true });
      await setImmediate();
    }
    this.#presence.sweep();
    this.database.run("REPLACE INTO settings VALUES ('tidied', ?)", this.#tidiedAt);
  }

  async close(): Promise<void> {
    await this.#tidying;
    this.database.close();
    this.#presence.close();
  }
}
