import assert from 'node:assert/strict';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { gzipSync } from 'node:zlib';
import { cli, folder, openSandbox, ROOT } from '../support/sandbox.js';
import { serve } from '../support/server.js';
import { dataOf, skillErrorOf } from './outcome.js';

const SKILL = join(ROOT, 'skills/page-fetch');
const typed = (type) => ({ 'content-type': type });
const HTML = typed('text/html');
const sandbox = await openSandbox({ policy: 'strict' });

const serving = (body, headers = HTML, status = 200) =>
  serve((_request, response) => response.writeHead(status, headers).end(body));
const fetchFrom = ({ url, host }, input) => sandbox.exec(SKILL, { input: { url, ...input }, allowHosts: [host] });
const textOf = async (body, headers) => dataOf(await fetchFrom(await serving(body, headers))).text;

describe('the policy', () => {
  test('strict denies the fetch, and the server receives nothing', async () => {
    const { url, host, seen } = await serving('secret');
    const { error } = await sandbox.exec(SKILL, { input: { url } });
    assert.equal(error.code, 'NETWORK_DENIED');
    assert.ok(error.hint.includes(`allowHosts: ["${host}"]`), error.hint);
    assert.deepEqual(seen, []);
  });

  test('a policy file that allows the server lets the fetch succeed', async () => {
    const { url, host } = await serving('<title>Tides</title><p>High water at noon.');
    const cwd = folder({ 'policy.yaml': `version: 1\nnetwork:\n  allow: ["${host}"]\n` });
    const { json } = await cli(['exec', SKILL, '--policy', 'policy.yaml', '--input', JSON.stringify({ url })], { cwd });
    assert.deepEqual(dataOf(json), {
      url: `${url}/`,
      contentType: 'text/html',
      title: 'Tides',
      text: 'High water at noon.',
      totalChars: 19,
      nextOffset: null,
    });
  });

  test('a redirect on the allowed server is followed, and the result has the last address', async () => {
    const server = await serve(({ url }, response) =>
      url === '/new' ? response.writeHead(200, HTML).end('moved') : response.writeHead(301, { location: '/new' }).end(),
    );
    assert.partialDeepStrictEqual(dataOf(await fetchFrom(server)), { url: `${server.url}/new`, text: 'moved' });
  });

  test('a redirect to another server is denied', async () => {
    const other = await serving('secret');
    const { error } = await fetchFrom(await serving('', { location: other.url }, 302));
    assert.equal(error.code, 'NETWORK_DENIED');
    assert.ok(error.message.includes(other.host), error.message);
    assert.deepEqual(other.seen, []);
  });
});

describe('the text of a page', () => {
  const pages = {
    'is its main element': ['<p>Banner</p><main><p>Story</p></main><p>More links</p>', 'Story'],
    'is all of it when main is empty': ['<main></main><p>Story</p>', 'Story'],
    'leaves out menus, side bars and footers': ['<nav>a</nav><aside>b</aside>Story<footer>c</footer>', 'Story'],
    'leaves out scripts, styles and comments': ['<script>"<p>a"</script><style>p{}</style><!-- <p>b -->Story', 'Story'],
    'leaves out hidden elements': [
      '<h2 hidden>a</h2><div style="color: red; display:none">b<div>c</div>d</div><span aria-hidden="true">e</span>Story',
      'Story',
    ],
    'keeps what only mentions hiding': ['<p class="not hidden" data-closed="display:none">Story</p>', 'Story'],
    'survives a menu that is never closed': ['<nav>Home<p>Story', 'Home\n\nStory'],
    'marks headings and list items': ['<h2>Fruit</h2><ul><li>fig<li>plum</ul>', '## Fruit\n\n- fig\n- plum'],
    'keeps table cells in their columns': [
      '<table><tr><th>a<th>b<th>c<tr><td>1</td><td> </td><td>3</td></tr></table>',
      'a | b | c\n1 |  | 3',
    ],
    'joins inline markup and folds white space': ['<p>un<b>broken</b>\n   <i>words</i></p>', 'unbroken words'],
    'keeps preformatted white space': ['<pre>if a:\n    b</pre>', 'if a:\n    b'],
    'decodes character references': [
      '&lt;caf&eacute;&gt; &amp;amp; &#x1F600; &#150; &unknown;',
      '<café> &amp; 😀 – &unknown;',
    ],
    'passes over a bracket in an attribute': ['<a title="a > b">1 < 2</a>', '1 < 2'],
  };
  for (const [name, [html, text]] of Object.entries(pages)) {
    test(name, async () => assert.equal(await textOf(html), text));
  }

  test('comes in parts that add up to the whole, and split no character', async () => {
    const server = await serving('ab😀cdefg');
    const parts = [];
    for (let offset = 0; offset !== null; ) {
      const { text, nextOffset } = dataOf(await fetchFrom(server, { offset, maxChars: 3 }));
      parts.push(text);
      offset = nextOffset;
    }
    assert.deepEqual(parts, ['ab😀', 'cde', 'fg']);
  });

  test('of 5 MB is read under strict', async () => {
    const page = '<div class="row"><p>Ten <b>chars!</b></p></div>\n'.repeat(110_000);
    assert.partialDeepStrictEqual(dataOf(await fetchFrom(await serving(page))), {
      totalChars: 110_000 * 12 - 2,
      nextOffset: 20_000,
    });
  });
});

describe('the bytes of a page', () => {
  const latin1 = (text) => Buffer.from(text, 'latin1');
  const bodies = {
    'are UTF-8 by default': ['\ufeffcafé 中文', HTML, 'café 中文'],
    "follow the header's charset": [latin1('caf\xe9 \x80'), typed('text/html; charset=ISO-8859-1'), 'café €'],
    'follow a meta charset': [latin1('<meta charset="gbk">\xd6\xd0\xce\xc4'), HTML, '中文'],
    'follow a meta content type': [
      latin1('<meta http-equiv="Content-Type" content="text/html; charset=Shift_JIS">\x93\xfa\x96\x7b'),
      HTML,
      '日本',
    ],
    'follow the header where the two differ': ['<meta charset="gbk">é', typed('text/html;charset="utf-8"'), 'é'],
    'may be compressed': [gzipSync('<p>café'), { ...HTML, 'content-encoding': 'gzip' }, 'café'],
    'come back as they are for plain text': ['a  <b>\n', typed('text/plain'), 'a  <b>\n'],
    'come back as they are for JSON': ['{"a":"<b>"}', typed('application/ld+json'), '{"a":"<b>"}'],
  };
  for (const [name, [body, headers, text]] of Object.entries(bodies)) {
    test(name, async () => assert.equal(await textOf(body, headers), text));
  }
});

describe('the error message names', () => {
  const servers = {
    'an HTTP error': [() => serving('Sorry', HTML, 404), /answered HTTP 404 Not Found/],
    'a type that is not text': [() => serving('%PDF-1.7', typed('application/pdf')), /is application\/pdf, not a page/],
    'a charset that does not exist': [() => serving('a', typed('text/html; charset=klingon')), /klingon/],
    'a server that hangs up': [() => serve((request) => request.socket.destroy()), /closed/],
  };
  for (const [name, [start, message]] of Object.entries(servers)) {
    test(name, async () => assert.match(skillErrorOf(await fetchFrom(await start())), message));
  }

  test('an address that is not HTTP, before the skill runs', async () => {
    const { error } = await sandbox.exec(SKILL, { input: { url: 'tides.html' } });
    assert.equal(error.code, 'INVALID_INPUT');
    assert.match(error.message, /url/);
  });
});
