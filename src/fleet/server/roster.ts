/** The workers that have been heard from of late. It only decides how long a call waits, and grants nothing. */
import type { Bus } from '../bus.ts';
import { type Backend, presence, readNote } from '../notes.ts';

const FORGOTTEN_MS = 5000;

export class Roster {
  readonly #workers = new Map<string, { backends: Backend[]; slots: number; heardAt: number }>();
  #hasWarned = false;

  constructor(bus: Bus, onHeard: () => void) {
    const seal = bus.seal.for('presence');
    bus.listen('workers', (message) => {
      const note = readNote(seal, presence, String(message));
      if (typeof note === 'object') {
        this.#workers.delete(note.id);
        this.#workers.set(note.id, { backends: note.backends, slots: note.slots, heardAt: performance.now() });
        this.#forget();
        onHeard();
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

  /** By id, the slots of the workers that take calls for this backend. */
  slots(backend: Backend): Map<string, number> {
    this.#forget();
    const able = this.#workers.entries().filter(([, { backends }]) => backends.includes(backend));
    return new Map(able.map(([id, { slots }]) => [id, slots]));
  }

  #forget(): void {
    for (const [id, { heardAt }] of this.#workers) {
      if (performance.now() - heardAt < FORGOTTEN_MS) return;
      this.#workers.delete(id);
    }
  }
}
