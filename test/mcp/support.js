import assert from 'node:assert/strict';
import { join } from 'node:path';
import { after, describe } from 'node:test';
import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { BUILT_IN_TOOLS } from '../../src/agent/tool-names.ts';
import { namesOf, skillsFolder } from '../support/catalog.js';
// Without a test engine, this import stops the warm-up from using the machine's own Docker.
import '../support/engine.js';
import { policyFile } from '../support/policy.js';
import { cli, folder, ROOT } from '../support/sandbox.js';

export const NEWEST = '2026-07-28';
export const OLDER = '2025-11-25';
export const HANG = 'export default () => new Promise((resolve) => { console.log("begun"); setTimeout(resolve, 1e6) })';

export function inEachRevision(define) {
  for (const revision of [OLDER, NEWEST]) describe(revision, () => define(revision));
}

const clients = [];
after(() => Promise.all(clients.map((client) => client.close())));

/** With `answer`, the client supports elicitation. `asked` collects the forms, and `changed` the list notifications. */
export async function connect(transport, { revision = OLDER, answer, ...options } = {}) {
  const [asked, changed] = [[], []];
  const noting = (list) => ({ autoRefresh: false, debounceMs: 0, onChanged: () => changed.push(list) });
  const client = new Client(
    { name: 'test', version: '1' },
    {
      capabilities: answer ? { elicitation: {} } : {},
      versionNegotiation: { mode: revision === NEWEST ? { pin: NEWEST } : 'legacy' },
      listChanged: { tools: noting('tools'), resources: noting('resources') },
      ...options,
    },
  );
  if (answer) client.setRequestHandler('elicitation/create', ({ params }) => answer(params, asked.push(params)));
  clients.push(client);
  await client.connect(transport);
  assert.equal(client.getNegotiatedProtocolVersion(), revision);
  async function call(name, input = {}, { _meta, ...more } = {}) {
    return (await client.callTool({ name, arguments: input, _meta }, more)).structuredContent;
  }
  const tools = async () => namesOf((await client.listTools()).tools).filter((name) => !BUILT_IN_TOOLS.includes(name));
  return { client, transport, asked, changed, call, tools };
}

/** Connects to a server's `/mcp`. `options` are those of `connect`, and `fetch`. */
export function connectOverHttp(url, headers, { fetch, ...options } = {}) {
  return connect(new StreamableHTTPClientTransport(new URL('/mcp', url), { requestInit: { headers }, fetch }), options);
}

/** Starts `sandbox mcp` and connects a client. `operate` runs a CLI command on the same state and returns its JSON. */
export async function serving(skills, { policy, flags = [], env, ...options } = {}) {
  const [home, state] = [skillsFolder(skills), join(folder(), 'state')];
  const policySource = policy ? policyFile(JSON.stringify(policy)) : 'strict';
  const setup = ['--skills', home, '--policy', policySource, '--state', state];
  const transport = new StdioClientTransport({
    command: process.execPath,
    args: [join(ROOT, 'bin/sandbox.js'), 'mcp', ...setup, ...flags],
    env: { ...process.env, ...env },
    cwd: folder(),
    stderr: 'pipe',
  });
  const logged = [];
  transport.stderr.on('data', (chunk) => logged.push(chunk));
  const operate = async (...args) => (await cli([...args, '--state', state, '--json'])).json;
  return { ...(await connect(transport, options)), home, state, setup, operate, log: () => logged.join('') };
}
