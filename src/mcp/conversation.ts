/** The task of the calls that name none. MCP does not say when a conversation ends, so a long pause stands for that. */
import { randomUUID } from 'node:crypto';

const IDLE_MS = 600_000;

export class Conversation {
  #taskId = '';
  #running = 0;
  #endedAt = Number.NEGATIVE_INFINITY;

  /** The pause starts when the last turn is disposed of. */
  turn(): Disposable & { taskId: string } {
    if (this.#running++ === 0 && Date.now() - this.#endedAt > IDLE_MS) this.#taskId = `mcp-${randomUUID()}`;
    return {
      taskId: this.#taskId,
      [Symbol.dispose]: () => {
        this.#running--;
        this.#endedAt = Date.now();
      },
    };
  }
}
