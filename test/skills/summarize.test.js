import assert from 'node:assert/strict';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { folder, openSandbox, ROOT } from '../support/sandbox.js';
import { dataOf, skillErrorOf } from './outcome.js';

const SKILL = join(ROOT, 'skills/summarize');
const sandbox = await openSandbox({ policy: 'strict' });
const summarize = (input, files) => sandbox.exec(SKILL, { input, files });
const summarizeFile = (content) => summarize({ file: 'a.txt' }, [join(folder({ 'a.txt': content }), 'a.txt')]);

test('an English summary keeps the sentences on the topic, in their order', async () => {
  const text =
    'It rained on Monday. Batteries store solar power for the night. My cat sleeps a lot. ' +
    'Lunch was late. A cheaper battery makes stored solar power pay.';
  assert.equal(
    dataOf(await summarize({ text, sentences: 2 })).summary,
    'Batteries store solar power for the night. A cheaper battery makes stored solar power pay.',
  );
});

test('a Chinese summary does the same, with no spaces added', async () => {
  const text = '昨天下雨了。电池可以储存太阳能电力。小猫喜欢睡觉！午饭吃什么？便宜的电池让储存太阳能电力更划算。';
  assert.deepEqual(dataOf(await summarize({ text, sentences: 2 })), {
    summary: '电池可以储存太阳能电力。便宜的电池让储存太阳能电力更划算。',
    sentences: ['电池可以储存太阳能电力。', '便宜的电池让储存太阳能电力更划算。'],
    totalSentences: 5,
  });
});

describe('sentences', () => {
  const texts = {
    'do not end at a title, an initial or a decimal point': [
      'Dr. Lee paid J. Smith 3.50 dollars. He left.',
      ['Dr. Lee paid J. Smith 3.50 dollars.', 'He left.'],
    ],
    'are joined across wrapped lines': [
      'The tide\r\nis high.\r\n\r\n潮水\n很高。',
      ['The tide is high.', '潮水很高。'],
    ],
    'keep a closing quotation mark': ['他说：“走吧。”我们就走了。', ['他说：“走吧。”', '我们就走了。']],
    'end with their list item': ['- Buy figs\n2. Eat them', ['Buy figs', 'Eat them']],
    'are given once, however often they stand': ['Go on. Go on. Stop.', ['Go on.', 'Stop.']],
    "leave out Markdown's frontmatter, headings, tables, code and quote marks": [
      '---\ntitle: Tides\n\ndraft: true\n---\n# One\nTwo\n===\n| a |\n```\nrun();\n```\n> The tide\n> is high.',
      ['The tide is high.'],
    ],
  };
  for (const [name, [text, sentences]] of Object.entries(texts)) {
    test(name, async () => assert.deepEqual(dataOf(await summarize({ text, sentences: 50 })).sentences, sentences));
  }
});

test('a file with a byte order mark is read', async () => {
  assert.equal(dataOf(await summarizeFile('\ufeff# Café\r\nIt is open.\r\n')).summary, 'It is open.');
});

test('a text near the limit is summarized under strict, in either language', async () => {
  for (const sentence of [(n) => `Line ${n} is now open. `, (n) => `城市地铁网络正在扩张，第${n}条线路已经开通。`]) {
    const text = Array.from({ length: 35_000 }, (_, n) => sentence(n)).join('');
    const { sentences, totalSentences } = dataOf(await summarize({ text, sentences: 50 }));
    assert.deepEqual([sentences.length, totalSentences], [50, 35_000]);
  }
});

describe('the message names the cause', () => {
  const faults = {
    'with neither text nor file': [{}, /either "text" or "file"/],
    'with both': [{ text: 'A.', file: 'a.txt' }, /not both/],
    'for a file that was not passed in': [{ file: 'a.txt' }, /no such file.*a\.txt/],
    'for a text with no prose': [{ text: '# Title\n\n...' }, /no sentences/],
    'for a text past the limit': [{ text: 'a'.repeat(1_000_001) }, /over 1000000 characters/],
  };
  for (const [name, [input, message]] of Object.entries(faults)) {
    test(name, async () => assert.match(skillErrorOf(await summarize(input)), message));
  }

  test('for a file that is not UTF-8', async () => {
    assert.match(skillErrorOf(await summarizeFile(Buffer.from('Café.', 'latin1'))), /a\.txt is not UTF-8/);
  });
});
