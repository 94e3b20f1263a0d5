/** Starts sandboxes ahead of the calls that will need them. A spare has run no skill, and serves one call at most. */
import type { DriverSandbox, SandboxTemplate } from './driver.ts';

const MAX_SPARES = 6;
const IDLE_TIMEOUT_MS = 15 * 60_000;
/** Starting a sandbox takes more CPU time than a short call does, so such a call gets to finish and be answered first. */
const REFILL_AFTER_MS = { start: 500, end: 3 };

export class SparePool {
  readonly #sparesPerKey: number;
  /** Oldest first. */
  readonly #spares = new Map<DriverSandbox, { key: string; expiry: NodeJS.Timeout }>();
  #isClosed = false;

  /** With 0, a sandbox that is taken is not replaced. */
  constructor(sparesPerKey: number) {
    this.#sparesPerKey = sparesPerKey;
  }

  /** Returns a sandbox, which may still be starting. With `willRecur`, spares like it are started for later calls. */
  take(template: SandboxTemplate, willRecur: boolean): DriverSandbox {
    const [spare] = this.#find(template);
    if (spare) this.#release(spare);
    const sandbox = spare ?? template.start();
    if (!willRecur || this.#sparesPerKey === 0) return sandbox;
    // Until a spare has been of use there is only one, so that calls which all differ do not start several each.
    const refill = () => this.fill(template, spare ? this.#sparesPerKey : 1);
    const timer = setTimeout(refill, REFILL_AFTER_MS.start).unref();
    sandbox.lost.then(() => {
      clearTimeout(timer);
      setTimeout(refill, REFILL_AFTER_MS.end).unref();
    });
    return sandbox;
  }

  /** Starts spares until there are `count`, and returns them. A failure is reported by the first call that meets it. */
  fill(template: SandboxTemplate, count: number): DriverSandbox[] {
    const { key } = template;
    if (key === undefined || this.#isClosed) return [];
    for (let found = this.#find(template).length; found < count; found++) {
      const spare = template.start();
      spare.setSpare?.(true);
      this.#spares.set(spare, { key, expiry: setTimeout(() => this.#discard(spare), IDLE_TIMEOUT_MS).unref() });
      spare.lost.then(() => this.#release(spare));
    }
    for (const spare of [...this.#spares.keys()].slice(0, -MAX_SPARES)) this.#discard(spare);
    return this.#find(template);
  }

  close(): void {
    this.#isClosed = true;
    for (const spare of this.#spares.keys()) this.#discard(spare);
  }

  #find(template: SandboxTemplate): DriverSandbox[] {
    return [...this.#spares].flatMap(([spare, { key }]) => (key === template.key ? [spare] : []));
  }

  #release(spare: DriverSandbox): void {
    clearTimeout(this.#spares.get(spare)?.expiry);
    this.#spares.delete(spare);
    spare.setSpare?.(false);
  }

  #discard(spare: DriverSandbox): void {
    this.#release(spare);
    spare.remove();
  }
}
