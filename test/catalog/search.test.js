/** Tests the search index: tokenizing, matching and ranking. */
import assert from 'node:assert/strict';
import { test } from 'node:test';
import * as fc from 'fast-check';
import { SearchIndex } from '../../src/catalog/search.ts';
import { tokenize } from '../../src/catalog/tokenizer.ts';
import { readManifest } from '../../src/skill/manifest.ts';

const skill = (name, description = '', ...triggers) => ({ name, description, triggers });
const SKILLS = [
  skill('orders.cancel', 'Cancels an order.', 'cancel an order'),
  skill('orders.status', 'Tells how far a shipped parcel has come.', 'where is my order', '订单到哪里了'),
  skill('orders.eu.track', 'Follows a parcel through customs.'),
  skill('ordersx', 'A parcel of something else.'),
  skill('pdf_reader', '查询PDF文件的内容'),
  skill('pets', '照顾小猫和小狗'),
  skill('digest', 'Summarizes a résumé.'),
  skill('chatter', 'Where is my hat, and what is it to you? 我的你的'),
];

function indexOf(skills) {
  const index = new SearchIndex();
  index.sync(skills);
  return index;
}

function find(query, namespace, skills = SKILLS) {
  using index = indexOf(skills);
  return [...index.search(query, namespace)];
}

test('text is split into words and character pairs, ignoring case, width and accents', () => {
  assert.deepEqual(tokenize('查询ＰＤＦ文件夹 Café_au-lait.v2', 100), '查询 pdf 文件 件夹 cafe au lait v2'.split(' '));
});

test("a question matches a skill's trigger, but its stop words alone do not", () => {
  const found = find('Where is my order?');
  assert.equal(found[0], 'orders.status');
  assert.ok(found.includes('orders.cancel') && !found.includes('chatter'));
  assert.deepEqual(find('我的订单到哪了'), ['orders.status']);
});

test('a query with only stop words still matches', () => assert.equal(find('what is it')[0], 'chatter'));

test('Chinese is found by a word, by one character and in mixed text', () => {
  for (const query of ['文件', '查询pdf', 'ＰＤＦ', '件']) assert.deepEqual(find(query), ['pdf_reader'], query);
  for (const query of ['猫', '我的狗']) assert.deepEqual(find(query), ['pets'], query);
});

test('a word matches its inflections, and any prefix of it matches', () => {
  for (const query of ['summarizing', 'resume', 'su', 'summariz', 'summariz nonsense'])
    assert.deepEqual(find(query), ['digest'], query);
  assert.equal(find('orders stat')[0], 'orders.status');
});

test('an exact word ranks above a prefix match', () => {
  assert.deepEqual(find('doc', '', [skill('a', 'docker'), skill('b', 'doc')]), ['b', 'a']);
});

test('a name ranks above a trigger, and a trigger above a description', () => {
  const skills = [skill('a.x', 'tide', 'y'), skill('b.x', 'y', 'tide'), skill('c.tide', 'y', 'y')];
  assert.deepEqual(find('tide', '', skills), ['c.tide', 'b.x', 'a.x']);
});

test('an exact name ranks above a skill that repeats its words', () => {
  const stuffing = 'orders status '.repeat(100_000);
  const skills = [skill('orders-status', stuffing, stuffing), skill('best.orders.status', stuffing), ...SKILLS];
  assert.equal(find(' Orders.Status ', '', skills)[0], 'orders.status');
  assert.deepEqual(find('orders status', '', skills).slice(0, 2), ['orders-status', 'orders.status']);
});

test('a namespace ends at a dot, and an empty query lists it in order', () => {
  assert.deepEqual(find('', 'orders'), ['orders.cancel', 'orders.eu.track', 'orders.status']);
  assert.deepEqual(find('parcel', 'orders').sort(), ['orders.eu.track', 'orders.status']);
  assert.deepEqual(find('parcel', 'orders.eu'), ['orders.eu.track']);
  assert.deepEqual(find('ordersx', 'orders'), []);
});

test('special characters in a query are not treated as syntax', () => {
  using index = indexOf(SKILLS);
  for (const query of ['"', '*', '(', '\0', '\ud800', '^-+:']) assert.deepEqual([...index.search(query)], []);
  for (const query of ['name:customs', 'NEAR(customs', 'NOT "customs', 'customs '.repeat(1e6)])
    assert.deepEqual([...index.search(query)], ['orders.eu.track']);
  const givesNames = (query) => [...index.search(query)].every((name) => SKILLS.some((one) => one.name === name));
  fc.assert(fc.property(fc.string({ unit: 'binary' }), givesNames));
});

test('only the start of a long text is indexed', () => {
  const skills = [skill('long', `first ${'filler '.repeat(1000)} last`)];
  assert.deepEqual([find('first', '', skills), find('last', '', skills)], [['long'], []]);
});

test('a sync indexes only new skills, and drops removed ones', () => {
  const kept = skill('kept', 'apples');
  using index = indexOf([kept, skill('changed', 'pears'), skill('gone', 'pears')]);
  kept.description = 'pears';
  index.sync([kept, skill('changed', 'plums')]);
  const found = ['apples', 'pears', 'plums', 'gone'].map((query) => [...index.search(query)]);
  assert.deepEqual(found, [['kept'], [], ['changed'], []]);
});

test('in a large index a rare word decides the ranking, and common words still match', () => {
  const many = Array.from({ length: 7000 }, (_, n) => skill(`s${n}`, n % 2 ? 'red green' : 'red blue'));
  const found = find('red green blue violet', '', [...many, skill('rare', 'violet'), skill('plain', 'red')]);
  assert.deepEqual([found[0], found.at(-1), found.length], ['rare', 'plain', 7002]);
});

const manifestOf = (fields) => readManifest([['skill.yaml', { bytes: Buffer.from(JSON.stringify(fields)) }]], 'a', []);

test('triggers, limitations and the owner can be a list or a string, at the top level or under metadata', () => {
  const metadata = { triggers: 'loses', 'Do-Not-Use-When': 'never, ever', owner: ['ann', 'bo'] };
  const { triggers, doNotUseWhen, owner } = manifestOf({ triggers: ['one, two', {}, ' 3 '], metadata });
  assert.deepEqual([triggers, doNotUseWhen, owner], [['one, two', '3'], ['never, ever'], 'ann, bo']);
  assert.equal(manifestOf({}).owner, null);
});

test('triggers are bounded in number and in length', () => {
  const { triggers } = manifestOf({ triggers: Array(150).fill('x'.repeat(600)) });
  assert.deepEqual(triggers, Array(100).fill('x'.repeat(500)));
});
