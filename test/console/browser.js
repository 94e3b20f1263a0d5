import assert from 'node:assert/strict';
import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { after, test } from 'node:test';
import { chromium } from 'playwright-core';

const executablePath = ['chromium', 'chromium-browser', 'google-chrome']
  .flatMap((name) => process.env.PATH.split(delimiter).map((folder) => join(folder, name)))
  .find((path) => existsSync(path));
const OFFLINE = [
  '--disable-gpu',
  '--disable-quic',
  '--no-first-run',
  '--disable-background-networking',
  '--disable-component-update',
  '--disable-sync',
];

let browser;
after(async () => (await browser)?.close());

/**
 * Defines a browser test. `body` gets `open(server, role, hash, options)`, which returns a page that is signed in if
 * `role` is given. Any page error, CSP violation, dialog or cross-origin request fails the test.
 */
export function consoleTest(name, body) {
  test(name, async (t) => {
    assert.ok(executablePath, 'chromium is not on PATH');
    browser ??= chromium.launch({ executablePath, args: OFFLINE });
    const problems = [];
    await body(async ({ url, tokens }, role, hash = '', options = {}) => {
      const page = await (await browser).newPage({ viewport: { width: 1280, height: 800 }, ...options });
      t.after(() => page.close());
      page.on('pageerror', (error) => problems.push(error.stack));
      page.on('dialog', (dialog) => problems.push(`a dialog: ${dialog.message()}`));
      page.on('request', (request) => {
        if (new URL(request.url()).origin !== new URL(url).origin) problems.push(request.url());
      });
      // Chromium logs CSP violations here, and also the failed requests that tests cause on purpose.
      page.on('console', (line) => {
        if (line.type() === 'error' && !line.text().startsWith('Failed to load resource')) problems.push(line.text());
      });
      await page.goto(new URL(hash, url).href);
      if (role) await signIn(page, tokens[role]).then(() => page.getByRole('banner').waitFor());
      return page;
    });
    assert.deepEqual(problems, []);
  });
}

export async function signIn(page, token) {
  await page.getByLabel('Token').waitFor();
  await page.keyboard.insertText(token);
  await page.keyboard.press('Enter');
}

/** Waits until `text` is visible in a page or in a part of one. */
export const sees = (where, text) => where.getByText(text).filter({ visible: true }).first().waitFor();

export const region = (page, name) => page.getByRole('region', { name, exact: true });

/** Returns the id of the focused row, or else the label of the focused element. */
export const focused = (page) =>
  page.evaluate(() => {
    const { dataset, ariaLabel, textContent } = document.activeElement;
    return dataset.id ?? ariaLabel ?? textContent;
  });

export async function tabTo(page, name) {
  for (let presses = 0; (await focused(page)) !== name; presses++) {
    assert.ok(presses < 30, `Tab never reaches ${name}`);
    await page.keyboard.press('Tab');
  }
}

export const rowIds = (page) => page.locator('.row').evaluateAll((rows) => rows.map((row) => row.dataset.id));

export const row = (page, id) => page.locator(`.row[data-id="${id}"]`);

/** Makes a call that needs approval, and returns the approval id. */
export const ask = async ({ call }, name, body, options) =>
  (await call(name, body, options)).json.error.details.approvalId;
