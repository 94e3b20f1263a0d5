import assert from 'node:assert/strict';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { cli, ROOT } from '../support/sandbox.js';
import { serving } from '../support/serving.js';
import { ask, consoleTest, focused, region, row, rowIds, sees, signIn } from './browser.js';

const SKILLS = { echo: {}, mail: { tier: 'write' }, inner: { visibility: 'hidden' } };
const views = (page) => page.getByRole('navigation', { name: 'Views' }).getByRole('link').allInnerTexts();
const browserStorage = (page) =>
  page.evaluate(() => [
    sessionStorage.getItem('skill-sandbox.token'),
    sessionStorage.length,
    localStorage.length,
    document.cookie,
  ]);

test("the console ships as four files, with Preact's licence", () => {
  const files = readdirSync(join(ROOT, 'dist/console')).sort();
  assert.deepEqual(files, ['console.css', 'console.js', 'icon.svg', 'index.html']);
  assert.match(readFileSync(join(ROOT, 'dist/THIRD-PARTY-LICENSES.txt'), 'utf8'), /^preact \S+ \(MIT\)$/m);
});

consoleTest('the token is stored only in sessionStorage, and is cleared by signing out or by a 401', async (open) => {
  const server = await serving(SKILLS);
  const { caller } = server.tokens;
  const page = await open(server);
  const urls = [];
  page.on('request', (request) => urls.push(request.url()));
  await signIn(page, 'wrong');
  await sees(page, 'does not accept this token');
  assert.deepEqual(await browserStorage(page), [null, 0, 0, '']);
  await page.getByLabel('Token').clear();
  await signIn(page, ` ${caller} `);
  await sees(page, 'No calls yet');
  await page.reload();
  await sees(page, 'No calls yet');
  assert.deepEqual(await browserStorage(page), [caller, 2, 0, '']);
  await page.getByRole('button', { name: 'Sign out' }).click();
  assert.deepEqual(await browserStorage(page), [null, 0, 0, '']);

  await signIn(page, caller);
  await sees(page, 'No calls yet');
  await cli(['token', 'revoke', 'caller', '--state', server.state]);
  await sees(page, 'no longer accepts this token');
  assert.deepEqual(await browserStorage(page), [null, 0, 0, '']);
  assert.ok(!urls.some((url) => url.includes(caller)));
});

consoleTest('each role is shown only what it can use', async (open) => {
  const server = await serving(SKILLS);
  const own = (await server.call('echo')).json.meta.executionId;
  const other = (await server.call('echo', {}, { token: server.tokens.admin })).json.meta.executionId;
  assert.deepEqual(await views(await open(server, 'admin')), ['Approvals', 'History', 'Catalog']);
  const approver = await open(server, 'approver', '#/catalog');
  assert.deepEqual(await views(approver), ['Approvals', 'Catalog']);
  await sees(row(approver, 'inner'), 'hidden');

  const page = await open(server, 'caller', '#/approvals');
  const refused = [];
  page.on('response', (response) => response.ok() || refused.push(response.url()));
  await sees(page, 'There is no such view');
  assert.deepEqual(await views(page), ['History', 'Catalog']);
  await page.keyboard.press('1');
  await row(page, own).waitFor();
  assert.deepEqual([await rowIds(page), await page.getByLabel('Caller').count()], [[own], 0]);
  await page.goto(new URL('#/catalog/echo?tab=review', server.url).href);
  await Promise.all([sees(page, 'in a skills folder'), row(page, 'mail').waitFor()]);
  assert.deepEqual(await rowIds(page), ['echo', 'mail']);
  assert.deepEqual([await page.getByRole('link', { name: 'Review' }).count(), refused], [0, []]);
  await page.goto(new URL(`#/history/${other}`, server.url).href);
  await sees(page.getByRole('alert'), 'There is no execution');
});

consoleTest('the console polls only while visible and not paused, and reports an unreachable server', async (open) => {
  const server = await serving(SKILLS);
  const page = await open(server, 'caller');
  await page.clock.install();
  await page.reload();
  await sees(page, 'No calls yet');
  const requestsInAMinute = async () => {
    await page.evaluate(() => {
      globalThis.original ??= fetch;
      globalThis.requests = 0;
      globalThis.fetch = (...args) => ++globalThis.requests && original(...args);
    });
    await page.clock.runFor(60_000);
    return page.evaluate(() => requests);
  };
  const hide = (value) =>
    page.evaluate((value) => void Object.defineProperty(document, 'hidden', { value, configurable: true }), value);
  await hide(true);
  assert.equal(await requestsInAMinute(), 0);
  await hide(false);
  await page.keyboard.press('p');
  await sees(page, 'Paused');
  assert.equal(await requestsInAMinute(), 0);
  // Resuming polls at once. No poll follows while that one is unanswered, however far the page's clock runs.
  await page.keyboard.press('p');
  await page.waitForFunction(() => requests > 0);

  await server.stop();
  await sees(page.getByRole('alert'), /Last updated at .+ The server does not answer/);
  await sees(page, 'Offline');
  await sees(page, 'No calls yet');
});

consoleTest('a narrow window shows one pane at a time, and the shortcuts are listed', async (open) => {
  const server = await serving(SKILLS);
  const id = await ask(server, 'mail', { input: { text: 'x'.repeat(5000) } });
  const page = await open(server, 'approver', '', { viewport: { width: 360, height: 640 }, colorScheme: 'dark' });
  await row(page, id).click();
  const { x, y, width, height } = await page.getByRole('button', { name: 'Approve' }).boundingBox();
  assert.ok(x + width <= 360 && y + height <= 640);
  assert.ok(await region(page, 'Details').evaluate((pane) => pane.scrollWidth <= pane.clientWidth));
  assert.ok(await row(page, id).isHidden());
  await page.keyboard.press('?');
  await sees(page.getByRole('dialog'), 'Back to the list');
  await page.keyboard.press('Escape');
  await page.keyboard.press('Escape');
  await row(page, id).waitFor();
  assert.equal(await focused(page), id);
});

consoleTest('a malformed URL leads to a list or a message', async (open) => {
  const server = await serving(SKILLS);
  const page = await open(server, 'admin');
  const expected = {
    '#/history/%E0': 'No call is open',
    '#/approvals/..': 'No request is open',
    '#/catalog/a%2Fb': 'Try again',
    '#/constructor': 'There is no such view',
  };
  for (const [hash, text] of Object.entries(expected)) {
    await page.goto(new URL(hash, server.url).href);
    await assert.doesNotReject(sees(page, text), hash);
  }
});
