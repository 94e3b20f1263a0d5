/** What the revision 2026-07-28 requires of a server's messages, with no client of the SDK to fill in or pass over a gap. */
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { ECHO } from '../support/catalog.js';
import { serving } from '../support/serving.js';
import { NEWEST } from './support.js';

const INVALID_PARAMS = -32602;
const PARAMETERS = { type: 'object', properties: { key: { type: 'string', 'x-mcp-header': 'Key' } } };
const { api } = await serving({ zebra: ECHO, echo: { code: ECHO, parameters: PARAMETERS } });

/** Gives the status, and the last message of the answer, which may be a stream. */
async function ask(method, params = {}, { headers, version = NEWEST } = {}) {
  const _meta = {
    'io.modelcontextprotocol/protocolVersion': version,
    'io.modelcontextprotocol/clientCapabilities': {},
  };
  const name = params.name ?? params.uri;
  const { status, json, text } = await api('POST', '/mcp', {
    body: { jsonrpc: '2.0', id: 1, method, params: { ...params, _meta } },
    headers: {
      accept: 'application/json, text/event-stream',
      'content-type': 'application/json',
      'mcp-protocol-version': version,
      'mcp-method': method,
      ...(name && { 'mcp-name': name }),
      ...headers,
    },
  });
  return { ...(json ?? JSON.parse(text.match(/(?<=^data: ).+/gm).at(-1))), status };
}

test('what a token is shown may be kept by no shared cache, and is stale at once', async () => {
  const [{ uri }] = (await ask('resources/list')).result.resources;
  for (const [method, params] of [
    ['server/discover'],
    ['tools/list'],
    ['resources/list'],
    ['resources/templates/list'],
    ['resources/read', { uri }],
  ]) {
    const { resultType, cacheScope, ttlMs } = (await ask(method, params)).result;
    assert.deepEqual([resultType, cacheScope, ttlMs], ['complete', 'private', 0], method);
  }
});

test('tools come in the order of their names, and none can have a client copy an argument into a header', async () => {
  const [first, second] = (await ask('tools/list')).result.tools;
  assert.deepEqual([first.name, second.name], ['echo', 'zebra']);
  assert.deepEqual(first.inputSchema.properties.key, { type: 'string' });
});

test('a request that the protocol refuses gets the status and the code that it names', async () => {
  const refusal = async (...request) => ask(...request).then(({ status, error }) => [status, error?.code]);
  assert.deepEqual(await refusal('tools/unheard'), [404, -32601]);
  assert.deepEqual(await refusal('tools/list', {}, { version: '2999-01-01' }), [400, -32022]);
  assert.deepEqual(await refusal('tools/call', { name: 'zebra' }, { headers: { 'mcp-name': 'echo' } }), [400, -32020]);
  assert.equal((await ask('tools/list', {}, { headers: { origin: 'http://other.test' } })).status, 403);
  assert.equal((await ask('resources/read', { uri: 'skill://echo/absent' })).error.code, INVALID_PARAMS);
  assert.equal((await ask('resources/list', { cursor: 'made up' })).error.code, INVALID_PARAMS);
});

test('an unknown tool is a failed result, whose hint reaches the model', async () => {
  const { resultType, isError, content } = (await ask('tools/call', { name: 'absent' })).result;
  assert.deepEqual([resultType, isError], ['complete', true]);
  assert.match(JSON.parse(content[0].text).error.hint, /search_skills/);
});
