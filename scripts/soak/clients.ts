/** The soak's callers, and the server on which their skills have an effect. */
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { setTimeout } from 'node:timers/promises';
import { getErrorMessage } from '../../src/errors.ts';
import type { Envelope } from '../../src/index.ts';
import { parseJson } from '../../src/json.ts';
import { type Deployment, PROCESS_SKILLS, SECRETS, TOKEN } from './deployment.ts';
import { pick } from './faults.ts';
import { createMark, type Files, inputsOf, outputsOf } from './files.ts';
import type { Call, Ledger } from './ledger.ts';

/** The share of each skill, in thousandths. `spin` is rare because each call costs a new process. */
const ISOLATE_MIX = Object.entries({
  visit: 300,
  unsafe: 350,
  safe: 200,
  nested: 100,
  careless: 48,
  spin: 2,
}).flatMap(([skill, share]) => Array<string>(share).fill(skill));
const SHARES = { canceled: 0.01, keyed: 0.5 };
const CLIENTS = { isolate: 6, process: 2 };
/** Longer than any timeout in the product. */
const REQUEST_TIMEOUT_MS = 8 * 60_000;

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

async function ask(method: string, url: string, body?: string): Promise<{ status: number; text: string }> {
  const [headers, signal] = [{ authorization: `Bearer ${TOKEN}` }, AbortSignal.timeout(REQUEST_TIMEOUT_MS)];
  const response = await fetch(url, { method, headers, signal, body });
  return { status: response.status, text: await response.text() };
}

async function make(call: Call, server: string, target: string, files: string[]): Promise<Envelope> {
  const { backend, mark, isCanceled, isKeyed } = call;
  const skill = backend === 'isolate' ? call.skill : `${backend}-${call.skill}`;
  const body = {
    input: { mark, url: `http://${target}` },
    files,
    wait: !isCanceled,
    idempotencyKey: isKeyed ? mark : undefined,
  };
  let answer = await ask('POST', `${server}/v1/skills/${skill}/executions`, JSON.stringify(body));
  const url = `${server}/v1/executions/${(parseJson(answer.text) as Envelope).meta.executionId}`;
  if (answer.status === 202) await ask('DELETE', url);
  for (const end = Date.now() + REQUEST_TIMEOUT_MS; answer.status === 202 && Date.now() < end; await setTimeout(50))
    answer = await ask('GET', url);
  return parseJson(answer.text);
}

export interface Load {
  calls: number;
  /** The share of the calls that run on the process backends, from 0 to 1. */
  processShare: number;
  stage: Deployment;
  target: string;
  ledger: Ledger;
  signal: AbortSignal;
}

/** One call from its uploads to its downloads. Only the kill of its server excuses a request that gets no answer. */
async function follow(call: Call, { stage: deployment, target, ledger }: Load): Promise<Envelope | undefined> {
  const { side, skill, mark } = call;
  async function unlessKilled<Result>(send: (server: string) => Promise<Result>): Promise<Result | undefined> {
    const server = await deployment.servers[side];
    return send(server.url).catch((error) => (server.isKilled ? undefined : Promise.reject(error)));
  }
  async function persistently(method: string, path: string, body?: string): Promise<string> {
    const answer = await unlessKilled((server) => ask(method, server + path, body));
    return answer ? answer.text : persistently(method, path, body);
  }

  const uploads: string[] = [];
  for (const [name, text] of Object.entries(inputsOf(skill, mark)))
    uploads.push(parseJson(await persistently('POST', `/v1/files?name=${name}`, text)).file);

  let envelope: Envelope | undefined;
  do {
    envelope = await unlessKilled((server) => make(call, server, target, uploads));
    if (envelope) ledger.envelope(call, envelope);
    else ledger.cutOff(call);
  } while (!envelope && call.isKeyed);

  if (envelope?.status === 'success') {
    const files: Files = {};
    for (const path of Object.keys(outputsOf(skill, mark)))
      files[path] = await persistently('GET', `${envelope.meta.outDir}/${path}`);
    ledger.download(call, files);
  }
  for (const upload of uploads) await persistently('DELETE', `/v1/files/${upload.split('/')[0]}`);
  return envelope;
}

/** Half of the calls go to each side. Each backend has its own clients, so that an outage of one does not idle the other. */
export async function makeCalls(load: Load): Promise<void> {
  const { calls, processShare, ledger, signal } = load;
  const team = (side: Call['side'], backend: string, count: number) => {
    const [skills, size] = backend === 'isolate' ? [ISOLATE_MIX, CLIENTS.isolate] : [PROCESS_SKILLS, CLIENTS.process];
    let left = count;
    return Array.from({ length: size }, async () => {
      while (left-- > 0 && !signal.aborted) {
        const mark = createMark();
        const [isCanceled, isKeyed] = [Math.random() < SHARES.canceled, Math.random() < SHARES.keyed];
        const call = { side, backend, skill: pick(skills), mark, isCanceled, isKeyed };
        try {
          // Without this pause, most calls would be used up during outages.
          if ((await follow(call, load))?.meta.attempts === 0) await setTimeout(1000);
        } catch (error) {
          ledger.note('envelope', `${side} ${call.skill}: ${getErrorMessage(Object(error).cause ?? error)}`);
        }
      }
    });
  };
  const side = (name: Call['side'], count: number) => {
    const { backends } = load.stage;
    const each = Math.floor((count * processShare) / backends.length);
    return [
      ...backends.flatMap((backend) => team(name, backend, each)),
      ...team(name, 'isolate', count - each * backends.length),
    ];
  };
  await Promise.all([...side('local', Math.floor(calls / 2)), ...side('fleet', Math.ceil(calls / 2))]);
}
