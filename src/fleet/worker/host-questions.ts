/** Forwards a run's questions about unlisted hosts to the server, which has the approvals and pauses the clock. */
import { addAbortListener } from 'node:events';
import type { HostAnswer, HostAsker, HostQuestion } from '../../broker/host-questions.ts';
import type { Link } from '../link.ts';
import type { WorkerMessage } from '../messages.ts';

export class RemoteHostAsker implements HostAsker {
  readonly #link: Link;
  readonly #pending = new Map<number, (answer: HostAnswer) => void>();
  #lastId = 0;

  constructor(link: Link) {
    this.#link = link;
  }

  async ask(question: HostQuestion, signal: AbortSignal): Promise<HostAnswer> {
    const [id, { promise, resolve }] = [++this.#lastId, Promise.withResolvers<HostAnswer>()];
    this.#pending.set(id, resolve);
    this.#send({ type: 'host-question', id, question });
    using _gaveUp = addAbortListener(signal, () => this.#send({ type: 'host-abandoned', id }));
    using _lost = addAbortListener(this.#link.closed, () => resolve({ kind: 'unasked' }));
    return await promise.finally(() => this.#pending.delete(id));
  }

  close(): void {
    if (this.#pending.size > 0) this.#send({ type: 'hosts-closed' });
  }

  handleAnswer(id: number, answer: HostAnswer): void {
    this.#pending.get(id)?.(answer);
  }

  #send(message: WorkerMessage): void {
    this.#link.send(message);
  }
}
