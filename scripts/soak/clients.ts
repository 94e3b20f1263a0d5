/** The soak's callers, and the server on which their skills have an effect. */
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { setTimeout } from 'node:timers/promises';
import { messageOf } from '../../src/errors.ts';
import type { Envelope } from '../../src/index.ts';
import { pick } from './faults.ts';
import type { Call, Ledger } from './ledger.ts';
import { SECRETS, TOKEN } from './stage.ts';

/** In thousandths. A call of `spin` costs a new process. */
const IN_THE_ISOLATE = Object.entries({
  visit: 300,
  unsafe: 350,
  safe: 200,
  nested: 100,
  careless: 48,
  spin: 2,
}).flatMap(([skill, share]) => Array<string>(share).fill(skill));
const SHARES = { container: 0.02, canceled: 0.01 };
const CLIENTS = { isolate: 6, container: 1 };
/** Past every wait of the product's own. */
const PATIENCE_MS = 8 * 60_000;

export async function startTarget(ledger: Ledger): Promise<Disposable & { host: string }> {
  const server = createServer(async ({ url = '', method, headers }, response) => {
    ledger.effect(url.slice(1));
    if (method === 'POST' && headers['x-key'] !== SECRETS.HIDDEN)
      ledger.note('answer', `${url} came without the secret`);
    await setTimeout(Math.random() * 40);
    response.end(headers['x-key']);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const host = `127.0.0.1:${(server.address() as AddressInfo).port}`;
  return { host, [Symbol.dispose]: () => server.close().closeAllConnections() };
}

async function ask(method: string, url: string, body?: object): Promise<{ status: number; envelope: Envelope }> {
  const [headers, signal] = [{ authorization: `Bearer ${TOKEN}` }, AbortSignal.timeout(PATIENCE_MS)];
  const response = await fetch(url, { method, headers, signal, body: body && JSON.stringify(body) });
  return { status: response.status, envelope: (await response.json()) as Envelope };
}

async function make(call: Call, server: string, target: string): Promise<Envelope> {
  const body = { input: { mark: call.mark, url: `http://${target}` }, wait: !call.isCanceled };
  let answer = await ask('POST', `${server}/v1/skills/${call.skill}/executions`, body);
  const url = `${server}/v1/executions/${answer.envelope.meta.executionId}`;
  if (answer.status === 202) await ask('DELETE', url);
  for (const end = Date.now() + PATIENCE_MS; answer.status === 202 && Date.now() < end; await setTimeout(50))
    answer = await ask('GET', url);
  return answer.envelope;
}

export interface Load {
  calls: number;
  urls: Record<Call['side'], string>;
  target: string;
  ledger: Ledger;
  signal: AbortSignal;
}

/** Half of the calls go to each side. Each backend has its own clients, so that an outage of one does not idle the other. */
export async function makeCalls({ calls, urls, target, ledger, signal }: Load): Promise<void> {
  const team = (side: Call['side'], skills: string[], size: number, count: number) => {
    let left = count;
    return Array.from({ length: size }, async () => {
      while (left-- > 0 && !signal.aborted) {
        const mark = `mark-${randomBytes(8).toString('hex')}`;
        const call = { side, skill: pick(skills), mark, isCanceled: Math.random() < SHARES.canceled };
        try {
          const envelope = await make(call, urls[side], target);
          ledger.envelope(call, envelope);
          // Or most calls would be spent on outages.
          if (envelope.meta.attempts === 0) await setTimeout(1000);
        } catch (error) {
          ledger.note('envelope', `${side} ${call.skill}: ${messageOf(Object(error).cause ?? error)}`);
        }
      }
    });
  };
  const side = (name: Call['side'], count: number) => {
    const boxed = Math.ceil(count * SHARES.container);
    return [
      ...team(name, ['boxed'], CLIENTS.container, boxed),
      ...team(name, IN_THE_ISOLATE, CLIENTS.isolate, count - boxed),
    ];
  };
  await Promise.all([...side('local', Math.floor(calls / 2)), ...side('fleet', Math.ceil(calls / 2))]);
}
