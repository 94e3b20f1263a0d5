/** A client for `sandbox serve`, with connections that are kept open. */
import { once } from 'node:events';
import { Agent, request } from 'node:http';
import { text } from 'node:stream/consumers';

/**
 * @param {string} url
 * @param {string} token
 */
export function clientOf(url, token) {
  const agent = new Agent({ keepAlive: true });
  const options = { agent, host: '127.0.0.1', port: new URL(url).port, headers: { authorization: `Bearer ${token}` } };

  /**
   * @param {string} path
   * @param {unknown} [body]
   */
  async function send(path, body, method = body ? 'POST' : 'GET') {
    const sent = request({ ...options, path, method }).end(body ? JSON.stringify(body) : undefined);
    return text((await once(sent, 'response'))[0]);
  }
  return {
    send,
    /** @type {(skill: string, input: unknown) => Promise<import('../../src/index.ts').Envelope>} */
    call: async (skill, input) => JSON.parse(await send(`/v1/skills/${skill}/executions`, { input })),
    close: () => agent.destroy(),
  };
}
