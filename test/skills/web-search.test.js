import assert from 'node:assert/strict';
import { cpSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { cli, folder, openSandbox, ROOT } from '../support/sandbox.js';
import { serve } from '../support/server.js';
import { dataOf, skillErrorOf } from './outcome.js';

const SKILL = join(ROOT, 'skills/web-search');
const sandbox = await openSandbox({ policy: 'strict' });

const answering = (answer) => serve((_request, response) => response.end(JSON.stringify(answer)));
const search = ({ url, host }, input, path = '') =>
  sandbox.exec(SKILL, { input: { query: 'tides', ...input }, env: { SEARXNG_URL: url + path }, allowHosts: [host] });

test('the policy in SKILL.md names the server and allows it', async () => {
  const { host } = await answering({
    results: [
      { url: 'https://a.example/', title: 'Tide\n tables', content: ' High water ', publishedDate: '2026-01-05' },
    ],
    answers: ['12:04', { answer: '18:30' }],
    suggestions: ['tide times'],
    unresponsive_engines: [['slow', 'timeout']],
  });
  const [, policy] = /```yaml\n(.*?)```/s.exec(readFileSync(join(SKILL, 'SKILL.md'), 'utf8'));
  const cwd = folder({ 'policy.yaml': policy.replaceAll('127.0.0.1:8888', host) });
  cpSync(SKILL, join(cwd, 'skills/web-search'), { recursive: true });

  const args = ['exec', 'skills/web-search', '--policy', 'policy.yaml', '--input', '{"query": "tides"}'];
  assert.deepEqual(dataOf((await cli(args, { cwd })).json), {
    query: 'tides',
    results: [{ title: 'Tide tables', url: 'https://a.example/', snippet: 'High water', published: '2026-01-05' }],
    answers: ['12:04', '18:30'],
    suggestions: ['tide times'],
    failedEngines: ['slow: timeout'],
  });
});

test("the query and its options reach the server under SearXNG's names", async () => {
  const server = await answering({ results: [] });
  dataOf(
    await search(server, { query: '潮汐 & c++ #1', page: 2, language: 'zh-CN', category: 'news', timeRange: 'week' }),
  );
  assert.deepEqual(Object.fromEntries(new URL(server.seen[0].url, server.url).searchParams), {
    q: '潮汐 & c++ #1',
    format: 'json',
    pageno: '2',
    language: 'zh-CN',
    categories: 'news',
    time_range: 'week',
  });
});

test('SEARXNG_URL may have a path, a trailing slash or /search', async () => {
  const server = await answering({ results: [] });
  for (const path of ['', '/search', '/searx/', '/searx/search/']) dataOf(await search(server, {}, path));
  assert.deepEqual(
    server.seen.map(({ url }) => url.split('?')[0]),
    ['/search', '/search', '/searx/search', '/searx/search'],
  );
});

test('duplicates and non-HTTP results are dropped before the limit applies', async () => {
  const repeated = 'https://a.example/';
  const urls = [repeated, repeated, 'magnet:?xt=1', 7, 'http://b.example/', 'https://c.example/'];
  const server = await answering({ results: [null, ...urls.map((url) => ({ url }))] });
  assert.deepEqual(dataOf(await search(server, { limit: 2 })).results, [
    { title: 'https://a.example/', url: 'https://a.example/', snippet: '', published: null },
    { title: 'http://b.example/', url: 'http://b.example/', snippet: '', published: null },
  ]);
});

test('a server that is named but not allowed receives nothing', async () => {
  const { url, seen } = await answering({ results: [] });
  const { error } = await sandbox.exec(SKILL, { input: { query: 'tides' }, env: { SEARXNG_URL: url } });
  assert.equal(error.code, 'NETWORK_DENIED');
  assert.deepEqual(seen, []);
});

test('a missing or invalid SEARXNG_URL is reported', async () => {
  const input = { query: 'tides' };
  assert.match(skillErrorOf(await sandbox.exec(SKILL, { input })), /SEARXNG_URL is not set/);
  assert.match(
    skillErrorOf(await sandbox.exec(SKILL, { input, env: { SEARXNG_URL: 'searx' } })),
    /not an http or https URL/,
  );
});

test('an HTTP 403 error names the setting that enables JSON', async () => {
  const server = await serve((_request, response) => response.writeHead(403).end());
  assert.match(skillErrorOf(await search(server)), /HTTP 403.*search\.formats/);
});

test('an answer that is not a search is an error, not an empty list', async () => {
  for (const body of ['<html>Log in</html>', '{"detail": "busy"}', 'null']) {
    const server = await serve((_request, response) => response.end(body));
    assert.match(skillErrorOf(await search(server)), /did not answer with SearXNG's JSON/);
  }
});
