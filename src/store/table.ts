/** The base class of the store's parts, each of which owns the queries on one table or a few related tables. */
import type { Database } from './database.ts';
import type { ProcessRegistry } from './process-registry.ts';

export abstract class Table {
  protected readonly db: Database;
  protected readonly processes: ProcessRegistry;

  constructor(database: Database, processes: ProcessRegistry) {
    this.db = database;
    this.processes = processes;
  }
}
