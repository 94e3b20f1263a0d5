/** The task of the calls that name none. MCP does not say when a conversation ends, so a long pause stands for that. */
import { randomUUID } from 'node:crypto';

const IDLE_TIMEOUT_MS = 600_000;

export class Conversation {
  #taskId = '';
  #running = 0;
  #endedAt = Number.NEGATIVE_INFINITY;

  /** The pause starts when the last turn is disposed of. One that `wasStopped` does not put it off, or none might come. */
  turn(): Disposable & { taskId: string; wasStopped?: boolean } {
    if (this.#running++ === 0 && Date.now() - this.#endedAt > IDLE_TIMEOUT_MS) this.#taskId = `mcp-${randomUUID()}`;
    const turn = {
      taskId: this.#taskId,
      wasStopped: false,
      [Symbol.dispose]: () => {
        this.#running--;
        if (!turn.wasStopped) this.#endedAt = Date.now();
      },
    };
    return turn;
  }
}
