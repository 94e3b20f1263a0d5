import assert from 'node:assert/strict';
import { cpSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { cli, folder, ROOT } from '../support/sandbox.js';
import { serve } from '../support/server.js';
import { dataOf, skillErrorOf } from './outcome.js';

const [, POLICY] = /```yaml\n(.*?)```/s.exec(readFileSync(join(ROOT, 'skills/research-brief/SKILL.md'), 'utf8'));
const cwd = folder();
for (const name of ['research-brief', 'web-search', 'page-fetch', 'summarize'])
  cpSync(join(ROOT, 'skills', name), join(cwd, 'skills', name), { recursive: true });

const sentenceOf = (path) => `The page ${path.slice(1)} says that the moon pulls on the sea.`;
const page = ({ url }, response) =>
  response.setHeader('content-type', 'text/html').end(`<title>About ${url}</title><p>${sentenceOf(url)}</p>`);
const finding = (urls) =>
  serve((_request, response) => response.end(JSON.stringify({ results: urls.map((url) => ({ url, title: 'Hit' })) })));

/** Under the policy in SKILL.md, with loopback servers in place of its hosts. */
async function research(engine, site, input) {
  writeFileSync(
    join(cwd, 'policy.yaml'),
    POLICY.replaceAll('127.0.0.1:8888', engine.host).replace('"*"', `"${site.host}"`),
  );
  const json = JSON.stringify({ query: 'tides', ...input });
  return (await cli(['exec', 'skills/research-brief', '--policy', 'policy.yaml', '--input', json], { cwd })).json;
}

test('the top pages are fetched in parallel, and quoted in the order of the search results', async () => {
  // No page is answered until all three have been asked for.
  const waiting = [];
  const site = await serve((request, response) => {
    if (waiting.unshift(() => page(request, response)) === 3) for (const answer of waiting) answer();
  });
  const paths = ['/a', '/b', '/c'];
  const engine = await finding([...paths, '/d'].map((path) => site.url + path));
  const envelope = await research(engine, site);
  assert.deepEqual(dataOf(envelope), {
    query: 'tides',
    brief: `${sentenceOf('/a')} [1]\n\n${sentenceOf('/b')} [2]\n\n${sentenceOf('/c')} [3]`,
    sources: paths.map((path) => ({ title: `About ${path}`, url: site.url + path, summary: sentenceOf(path) })),
    failed: [],
    failedEngines: [],
  });
  assert.match(engine.seen[0].url, /[?&]q=tides(&|$)/);
  assert.deepEqual([site.seen.length, envelope.meta.usage.requests, envelope.meta.warnings], [3, 0, []]);
});

test('pages that fail are listed with their codes, and the rest make the brief', async () => {
  const forbidden = await serve(page);
  const site = await serve((request, response) => {
    if (request.url === '/good') page(request, response);
    else response.writeHead(request.url === '/empty' ? 200 : 500).end();
  });
  const urls = [`${site.url}/broken`, `${forbidden.url}/`, `${site.url}/empty`, `${site.url}/good`];
  const { brief, failed } = dataOf(await research(await finding(urls), site, { pages: 4 }));
  assert.equal(brief, `${sentenceOf('/good')} [1]`);
  assert.deepEqual(
    failed.map(({ url, skill, code }) => [url, skill, code]),
    [
      [urls[0], 'page-fetch', 'SKILL_ERROR'],
      [urls[1], 'page-fetch', 'NETWORK_DENIED'],
      [urls[2], 'summarize', 'SKILL_ERROR'],
    ],
  );
  assert.deepEqual(forbidden.seen, []);
});

test('the call fails with the reasons if the search fails or every page does', async () => {
  const broken = await serve((_request, response) => response.writeHead(500).end());
  assert.match(skillErrorOf(await research(broken, broken)), /^The search failed with SKILL_ERROR: .*HTTP 500/);
  const noPage = await research(await finding([`${broken.url}/a`]), broken);
  assert.match(skillErrorOf(noPage), /^None of the pages.*\n.*\/a: SKILL_ERROR: .*HTTP 500/);
});

test('a search that finds nothing gives an empty brief', async () => {
  const engine = await finding([]);
  assert.partialDeepStrictEqual(dataOf(await research(engine, engine)), { brief: '', query: 'tides' });
});
