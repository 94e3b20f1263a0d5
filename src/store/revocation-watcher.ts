/** Polls the store to notice that a token was revoked or has expired, or that a skill was disabled, by any process. */
import { SandboxError } from '../errors.ts';
import type { Store } from './store.ts';

const POLL_INTERVAL_MS = 100;

/** Something that a call or an event stream needs in order to continue. */
export type Revocable = { kind: 'token'; id: string } | { kind: 'skill'; id: string; names: string[] };

interface Watch {
  dependency: Revocable;
  onRevoked(reason: SandboxError): void;
}

export class RevocationWatcher {
  readonly #store: Store;
  readonly #watches = new Set<Watch>();
  #timer: NodeJS.Timeout | undefined;

  constructor(store: Store) {
    this.#store = store;
  }

  /** Throws if the token or skill has been revoked, or if the store cannot be read. */
  assertNotRevoked(dependency: Revocable): void {
    const reason = this.#findRevocation(dependency);
    if (reason) throw reason;
  }

  /** Calls `onRevoked` at most once, until the result is disposed of. `onRevoked` must not throw. */
  watch(dependency: Revocable, onRevoked: Watch['onRevoked']): Disposable {
    const watch = { dependency, onRevoked };
    this.#watches.add(watch);
    this.#timer ??= setInterval(() => this.poll(), POLL_INTERVAL_MS).unref();
    return { [Symbol.dispose]: () => void this.#watches.delete(watch) };
  }

  /** Asks the store once about each token and skill, however many calls depend on it. */
  poll(): void {
    if (this.#watches.size === 0) {
      clearInterval(this.#timer);
      this.#timer = undefined;
    }
    const reasons = new Map<string, SandboxError | undefined>();
    try {
      for (const watch of this.#watches) {
        const key = JSON.stringify(watch.dependency);
        if (!reasons.has(key)) reasons.set(key, this.#findRevocation(watch.dependency));
        const reason = reasons.get(key);
        if (reason && this.#watches.delete(watch)) watch.onRevoked(reason);
      }
    } catch {
      // The next poll tries again. No skill starts meanwhile, because `assertNotRevoked` throws.
    }
  }

  #findRevocation(dependency: Revocable): SandboxError | undefined {
    const { id } = dependency;
    if (dependency.kind === 'token') {
      if (this.#store.tokens.isLive(id)) return undefined;
      const message = 'The call was canceled: its token was revoked or has expired.';
      return new SandboxError('CANCELED', message, 'If the skill had started, it may have done part of its work.');
    }
    const name = this.#store.versions.findDisabled(dependency.names);
    if (!name) return undefined;
    const message = `The skill ${id} was disabled while the call was waiting.`;
    return new SandboxError('SKILL_UNAVAILABLE', message, `Use another skill, or run \`sandbox enable ${name}\`.`);
  }
}
