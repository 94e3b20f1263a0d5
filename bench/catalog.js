/** Starting on a large catalog, and searching it. */
import assert from 'node:assert/strict';
import { mkdirSync, mkdtempDisposableSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createSandbox, dataOf } from './product.js';
import { figure, median, target, timed } from './report.js';

const SIZES = [1000, 10_000];
const VERBS = 'find create update convert summarize check export send track compare'.split(' ');
const NOUNS = 'order invoice report ticket customer file message payment shipment contract table image'.split(' ');
const CHINESE = '订单 发票 报告 工单 客户 文件 消息 付款 物流 合同 表格 图片'.split(' ');

/**
 * Few words, so that each is in hundreds of skills: that is the hard case for a search.
 * @param {number} n
 */
function wordsOf(n) {
  const [verb, noun, other] = [VERBS[n % 10], NOUNS[n % 12], NOUNS[(n >> 4) % 12]];
  return {
    name: `team${n % 37}.${verb}-${noun}-${n}`,
    trigger: `${verb} my ${noun}`,
    about: `Use this to ${verb} the ${noun} for a ${other}. 查询${CHINESE[n % 12]}的状态`,
  };
}

/** @param {number} size */
async function measure(size) {
  using home = mkdtempDisposableSync(join(tmpdir(), 'sandbox-bench-'));
  for (let n = 0; n < size; n++) {
    const { name, trigger, about } = wordsOf(n);
    mkdirSync(join(home.path, name));
    writeFileSync(
      join(home.path, name, 'SKILL.md'),
      `---\nname: ${name}\ndescription: ${about}\ntriggers: [${trigger}]\n---\n`,
    );
    writeFileSync(join(home.path, name, 'index.js'), `export default () => ${n};`);
  }
  const start = await timed(3, async () => {
    await using sandbox = await createSandbox({ skills: [home.path] });
    assert.equal(dataOf(await sandbox.exec(wordsOf(7).name)), 7);
  });

  await using sandbox = await createSandbox({ skills: [home.path] });
  assert.equal((await sandbox.catalog.list()).skills.length, size);
  const index = await timed(1, () => sandbox.catalog.search('order'));
  const search = await timed(200, async (n) => {
    const { name, trigger, about } = wordsOf(n);
    const query = [name, `please ${trigger} for me`, `我的${CHINESE[n % 12]}到哪了`, about][n % 4] ?? '';
    const found = await sandbox.catalog.search(query);
    assert.ok(n % 4 === 0 ? found[0]?.name === name : found.length === 10, query);
  });
  return { start: median(start), index: median(index), search: median(search), slowest: Number(search.times.at(-1)) };
}

/** @returns {Promise<import('./report.js').Report>} */
export async function catalog() {
  const [small, large] = [await measure(Number(SIZES[0])), await measure(Number(SIZES[1]))];
  return {
    title: 'A large catalog',
    table: [
      ['Skills', 'Start to first call, ms', 'First search, ms', 'Median search, ms', 'Slowest of 200, ms'],
      ...[small, large].map((figures, row) => [String(SIZES[row]), ...Object.values(figures).map(figure)]),
    ],
    notes: [],
    targets: [
      target('Start, 10,000 / 1,000', large.start / small.start, 'at most', 10),
      target('Slowest search, in ms', Math.max(small.slowest, large.slowest), 'below', 50),
    ],
  };
}
