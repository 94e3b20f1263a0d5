/** The workers that have been heard from of late. It only decides how long a call waits, and grants nothing. */
import type { Bus } from '../bus.ts';
import { type Backend, presence, readNote } from '../notes.ts';

const FORGOTTEN_MS = 5000;

export class Roster {
  readonly #workers = new Map<string, { backends: Backend[]; heardAt: number }>();
  #hasWarned = false;

  constructor(bus: Bus) {
    const seal = bus.seal.for('presence');
    bus.listen('workers', (message) => {
      const note = readNote(seal, presence, String(message));
      if (typeof note === 'object') {
        this.#workers.delete(note.id);
        this.#workers.set(note.id, { backends: note.backends, heardAt: performance.now() });
        this.#forget();
      } else if (note === 'expired' && !this.#hasWarned) {
        this.#hasWarned = true;
        bus.log('warn', "A worker's word has expired on its way. Check that the clocks agree.");
      }
    });
  }

  count(backend: Backend, except?: Set<string>): number {
    this.#forget();
    return [...this.#workers].filter(([id, { backends }]) => backends.includes(backend) && !except?.has(id)).length;
  }

  #forget(): void {
    for (const [id, { heardAt }] of this.#workers) {
      if (performance.now() - heardAt < FORGOTTEN_MS) return;
      this.#workers.delete(id);
    }
  }
}
