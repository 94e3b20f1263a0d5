/**
 * Posts calls as fast as the server answers, until it is killed, and retries a refusal at once. It is a process of its
 * own so that its work does not delay the client that is being timed. It prints a line at the first refusal.
 */
import { clientOf } from './client.js';

const CONNECTIONS = 32;

/** @type {{ url: string, skills: string[], input: unknown }} */
const { url, skills, input } = JSON.parse(String(process.argv[2]));
const { send } = clientOf(url, String(process.env.FLOOD_TOKEN));
let [sent, isFull] = [0, false];

async function post() {
  for (;;) {
    const { error } = JSON.parse(
      await send(`/v1/skills/${skills[sent++ % skills.length]}/executions`, { input, wait: false }),
    );
    if (error && error.code !== 'OVERLOADED') throw new Error(`${error.code}: ${error.message}`);
    if (error && !isFull) console.log('full');
    isFull ||= Boolean(error);
  }
}
await Promise.all(Array.from({ length: CONNECTIONS }, post));
