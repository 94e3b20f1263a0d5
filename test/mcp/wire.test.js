/** Checks the raw messages against MCP revision 2026-07-28, without the SDK's client, which could hide omissions. */
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { ECHO } from '../support/catalog.js';
import { serving } from '../support/serving.js';
import { NEWEST } from './support.js';

const INVALID_PARAMS = -32602;
const PARAMETERS = { type: 'object', properties: { key: { type: 'string', 'x-mcp-header': 'Key' } } };
const { api } = await serving({ zebra: ECHO, echo: { code: ECHO, parameters: PARAMETERS } });

/** Returns the HTTP status and the last message of the response, which may be a stream. */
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

test('responses are marked as private and as immediately stale', async () => {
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

test('tools are sorted by name, and no schema can make a client copy an argument into a header', async () => {
  const [first, second] = (await ask('tools/list')).result.tools;
  assert.deepEqual([first.name, second.name], ['echo', 'zebra']);
  assert.deepEqual(first.inputSchema.properties.key, { type: 'string' });
});

test('an invalid request gets the HTTP status and error code that the protocol specifies', async () => {
  const refusal = async (...request) => ask(...request).then(({ status, error }) => [status, error?.code]);
  assert.deepEqual(await refusal('tools/unheard'), [404, -32601]);
  assert.deepEqual(await refusal('tools/list', {}, { version: '2999-01-01' }), [400, -32022]);
  assert.deepEqual(await refusal('tools/call', { name: 'zebra' }, { headers: { 'mcp-name': 'echo' } }), [400, -32020]);
  assert.equal((await ask('tools/list', {}, { headers: { origin: 'http://other.test' } })).status, 403);
  assert.equal((await ask('resources/read', { uri: 'skill://echo/absent' })).error.code, INVALID_PARAMS);
  for (const list of ['tools', 'resources', 'resources/templates', 'skills'])
    assert.equal((await ask(`${list}/list`, { cursor: 'made up' })).error.code, INVALID_PARAMS, list);
});

test('an unknown tool is a failed result, whose hint reaches the model', async () => {
  const { resultType, isError, content } = (await ask('tools/call', { name: 'absent' })).result;
  assert.deepEqual([resultType, isError], ['complete', true]);
  assert.match(JSON.parse(content[0].text).error.hint, /search_skills/);
});
