/** Gives a task id to calls that name none. MCP has no end of a conversation, so a long pause starts a new task. */
import { randomUUID } from 'node:crypto';

const IDLE_TIMEOUT_MS = 600_000;

export class Conversation {
  #taskId = '';
  #running = 0;
  #endedAt = Number.NEGATIVE_INFINITY;

  /**
   * Starts a call. The idle time is measured from when the last turn is disposed. A turn that the step limit rejected
   * (`wasStopped`) does not reset that time, or an agent that keeps retrying would never get a new task.
   */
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
