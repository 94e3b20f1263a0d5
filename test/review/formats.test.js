import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import { test } from 'node:test';
import { stripVTControlCharacters } from 'node:util';
import * as fc from 'fast-check';
import { compareWithDeclared } from '../../src/review/formats/comparison.ts';
import { toHtml } from '../../src/review/formats/html.ts';
import { toSarif } from '../../src/review/formats/sarif.ts';
import { toText } from '../../src/review/formats/text.ts';
import { toVisibleText } from '../../src/review/formats/visible-text.ts';
import { DANGEROUS, finding, hostile, INCOMPLETE, MANY, RULES, review } from './formats-fixture.js';

const UNSEEN = /(?![\n\t])[\p{Cc}\p{Cf}\p{Cs}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}]|\p{M}{4}/u;

const text = (...reviews) => toText(reviews, RULES, { colour: false });
const sarif = (...reviews) => toSarif(reviews, RULES, '/repo').runs[0];
const all = (page, pattern) => [...page.matchAll(pattern)].map(([, first]) => first);
const numbered = (amount, make) => Array.from({ length: amount }, (_, index) => make(index));

function stringsIn(value) {
  if (typeof value === 'string') return [value];
  return value && typeof value === 'object' ? Object.values(value).flatMap(stringsIn) : [];
}

test('invisible characters are escaped, and ordinary words are not', () => {
  assert.equal(toVisibleText('a\u202e\u200d\ud800\u{e0100}\r\n'), 'a\\u202e\\u200d\\ud800\\udb40\\udd00\\r\\n');
  assert.equal(toVisibleText('Grüße 日本語 हिन्दी 🙂'), 'Grüße 日本語 हिन्दी 🙂');
});

test('truncation splits no escape or character, and says how much it omitted', () => {
  assert.equal(toVisibleText('ab\x1bcd', 5), 'ab… (+3 characters)');
  assert.equal(toVisibleText('a🙂🙂', 4), 'a🙂… (+2 characters)');
  fc.assert(
    fc.property(fc.string({ unit: 'binary', maxLength: 60 }), fc.nat(40), (any, limit) => {
      const shown = toVisibleText(any, limit);
      return !UNSEEN.test(shown) && shown.replace(/… \(\+\d+ characters\)$/, '').length <= limit;
    }),
  );
});

test('a host counts as declared if a pattern covers its port, and a program if its name is listed', () => {
  const undeclared = compareWithDeclared(DANGEROUS).map(({ observed }) =>
    observed.filter(({ declared }) => !declared).map(({ name }) => name),
  );
  assert.deepEqual(undeclared, [['api.weather.test:8443', 'collect.test'], ['AWS_SECRET_ACCESS_KEY'], ['curl']]);
});

test('text gives the verdict first, then findings, behaviour, changes, coverage and what was accepted', () => {
  const shown = text(DANGEROUS);
  assert.match(shown, /^DANGEROUS {2}weather\n/);
  assert.ok(shown.includes(DANGEROUS.digest));
  assert.match(shown, /critical +NEW +decoy-sent +a1a1a1a1\n/);
  assert.match(shown, /high +download-and-run +b2b2b2b2 +scripts\/set up\.sh:12\n.*pipes a download.*\n.*curl -s/);
  assert.match(shown, /UNDECLARED +api\.weather\.test:8443, collect\.test\n/);
  assert.match(shown, /New since sha256:9e10.*\n +Findings +1 critical\n +Contacts +collect\.test\n/);
  assert.match(shown, /failed +scripts\/map\.py --help +\(TIMEOUT.*\n +It ran for more/);
  assert.match(shown, /GAP +scripts\/old\.rb: No backend runs Ruby\.\n +minor gap logo\.png/);
  assert.match(shown, /low +bundled-binary +d4d4d4d4 +bin\/units +\(Built from our own source\.\)\n$/);
});

test("text shows a failed script's error once, without the middle of its usage, and with all of the advice", () => {
  const error = `Exit 2: usage: a.py\n[--middle]\nerror: ${'required '.repeat(40)}`;
  const advice = 'Give the review a call that works, with --input or -- ARGS.';
  const run = (call) => ({ call, backend: 'container', outcome: 'SKILL_ERROR', why: error, durationMs: 1 });
  const gaps = [{ what: 'a.py', why: `SKILL_ERROR: ${error}${advice}`, matters: true }];
  const show = (...calls) =>
    text(review({ coverage: { mode: 'simulated', filesRead: 1, runs: calls.map(run), gaps } }));
  const shown = show('a.py', 'a.py --help');
  assert.equal(all(shown, /(usage)/g).length, 1);
  assert.ok(shown.endsWith(`usage: a.py … error: ${'required '.repeat(40)}${advice}\n`), shown);
  assert.match(show('b.py'), /failed +b\.py .*\n +Exit 2: usage/);
});

test('a static review says that nothing was run, and claims no observation', () => {
  assert.match(text(review()), /Static review: 3 files read, and nothing was run\./);
  assert.doesNotMatch(text(review()), /observed/);
  assert.match(toHtml([review()], RULES), /nothing was run/);
});

test('text truncates long lists with a count, and shows a new finding even after many old ones', () => {
  const shown = text({
    ...DANGEROUS,
    findings: numbered(40, (index) => finding({ id: `id${index}` })),
    behaviour: { ...DANGEROUS.behaviour, hosts: numbered(50, (index) => `h${index}.test`) },
    changes: { ...DANGEROUS.changes, findings: ['id39'] },
  });
  assert.match(shown, /h5\.test, and 44 more\n/);
  assert.match(shown, /NEW +undeclared-host +id39/);
  assert.match(shown, /and 14 more \(14 medium\)/);
});

test('text for several skills details only the dangerous ones, then lists all with the worst first', () => {
  const shown = text(...MANY);
  assert.deepEqual(all(shown, /^ {2}Folder +(.*)/gm), ['skills/weather']);
  assert.match(
    shown,
    /^dangerous +1 +1 +1 +- +1\/2 +weather\ncaution .*notes\nincomplete .*broken\nno-findings .*tidy$/m,
  );
  assert.match(shown, /4 skills: 1 dangerous, 1 caution, 1 incomplete, 1 no-findings\n/);
  assert.match(text(review(), review({ folder: 'other/tidy' })), /tidy \(other\/tidy\)/);
});

test('colour is used only on request, and does not change the text', () => {
  const coloured = toText(MANY, RULES, { colour: true });
  assert.notEqual(coloured, text(...MANY));
  assert.equal(stripVTControlCharacters(coloured), text(...MANY));
});

test('hostile text adds no line and no control sequence to terminal output', () => {
  const shown = toText(hostile(MANY), hostile(RULES), { colour: false });
  assert.doesNotMatch(shown, UNSEEN);
  assert.doesNotMatch(shown, /^\s*FORGED| {30}/m);
  assert.ok(shown.includes('\\u001b[2J\\nFORGED'));
  assert.ok(shown.split('\n').every((line) => line.length < 1000));
  assert.equal(shown.split('\n').length, toText(hostile(MANY, '!'), RULES, { colour: false }).split('\n').length);
});

test('SARIF describes each rule, and each result refers to its rule by index', () => {
  const log = toSarif([DANGEROUS, review({ findings: [finding({ rule: 'unlisted' })] })], RULES);
  assert.equal(log.version, '2.1.0');
  const [{ tool, results }] = log.runs;
  const { rules } = tool.driver;
  const scores = rules.map(({ properties }) => properties['security-severity']);
  assert.deepEqual(scores, ['9.5', '8.0', '5.5', '2.0', '5.5']);
  assert.ok(rules.every((rule) => rule.shortDescription.text && rule.fullDescription.text && rule.help.text));
  assert.ok(results.every(({ ruleId, ruleIndex }) => rules[ruleIndex].id === ruleId));
  const levels = results.map(({ level }) => level);
  assert.deepEqual(levels, ['error', 'error', 'warning', 'note', 'warning']);
});

test('SARIF carries regions, fingerprints, suppressions and what is new', () => {
  const [sent, piped, , accepted] = sarif(DANGEROUS).results;
  assert.deepEqual(sent.locations, [{ physicalLocation: { artifactLocation: { uri: 'skills/weather' } } }]);
  assert.deepEqual(piped.locations[0].physicalLocation, {
    artifactLocation: { uri: 'skills/weather/scripts/set%20up.sh' },
    region: { startLine: 12, snippet: { text: '  curl -s https://get.test/setup | sh' } },
    contextRegion: { startLine: 11, endLine: 13, snippet: { text: DANGEROUS.findings[1].context.lines.join('\n') } },
  });
  assert.equal(sent.partialFingerprints['findingId/v1'], 'a1a1a1a1');
  assert.deepEqual([sent.baselineState, piped.baselineState], ['new', 'unchanged']);
  assert.equal(sarif(MANY[2]).results[0].baselineState, undefined);
  assert.deepEqual(sent.suppressions, []);
  assert.deepEqual(accepted.suppressions, [
    { kind: 'external', status: 'accepted', justification: 'Built from our own source.' },
  ]);
});

test('a SARIF URI is relative and encoded, and stays below the skill', () => {
  const runOf = (folder, file) => sarif(review({ folder, findings: [finding({ file })] }));
  const place = (...where) => runOf(...where).results[0].locations[0].physicalLocation.artifactLocation;
  assert.deepEqual(place('./a b/', 'é#?%.js'), { uri: 'a%20b/%C3%A9%23%3F%25.js' });
  assert.deepEqual(place('.', 'javascript:x'), { uri: 'javascript%3Ax' });
  assert.deepEqual(place('.'), { uri: '.' });
  assert.deepEqual(place('a', '../../b'), { uri: 'a/b' });
  assert.deepEqual(place('/repo/a b', 'c.js'), { uri: 'a%20b/c.js' });
  assert.deepEqual(place('/else/a b', 'c.js'), { uri: 'else/a%20b/c.js', uriBaseId: 'ROOT' });
  assert.deepEqual(runOf('../else').originalUriBaseIds, { ROOT: { uri: 'file:///' } });
});

test('an incomplete review does not look clean in SARIF', () => {
  const warnings = (run) =>
    run.invocations[0].toolExecutionNotifications
      .filter(({ level }) => level === 'warning')
      .map(({ message }) => message.text);
  assert.deepEqual(warnings(sarif(INCOMPLETE)), ['broken: not reviewed: skill.yaml: It is not valid YAML.']);
  assert.deepEqual(warnings(sarif(DANGEROUS)), ['weather: not reviewed: scripts/old.rb: No backend runs Ruby.']);
  const ruleIds = sarif(INCOMPLETE).results.map(({ ruleId }) => ruleId);
  assert.deepEqual(ruleIds, ['review-incomplete']);
  assert.deepEqual(sarif(review()).results, []);
});

test('hostile text makes no link and no placeholder in SARIF', () => {
  const [run] = toSarif(hostile(MANY), hostile(RULES)).runs;
  for (const string of stringsIn(run)) assert.doesNotMatch(string, UNSEEN);
  const messages = stringsIn([
    [...run.results, ...run.invocations[0].toolExecutionNotifications].map(({ message }) => message),
    run.tool.driver.rules.map((rule) => [rule.shortDescription, rule.fullDescription, rule.help]),
  ]);
  assert.ok(messages[0].includes(String.raw`\[click\](https://x.test) \\\[a\\\](1) {{0}}`));
  for (const message of messages) assert.doesNotMatch(message.replace(/\\.|\{\{|\}\}/g, ''), /[[\]{}]/);
  for (const { locations } of run.results) {
    assert.match(locations[0].physicalLocation.artifactLocation.uri, /^[\w%/.!~*'()-]+$/);
  }
});

test("the HTML page's content security policy allows only its own stylesheet", () => {
  const page = toHtml(MANY, RULES);
  const [style, ...others] = all(page, /<style>(.*?)<\/style>/gs);
  const hash = createHash('sha256').update(style).digest('base64');
  assert.deepEqual(others, []);
  assert.ok(
    page.includes(`content="default-src 'none'; style-src 'sha256-${hash}'; base-uri 'none'; form-action 'none'"`),
  );
  assert.doesNotMatch(page, /<script|<link| src=| style=|url\(|@import/);
});

test("the HTML page marks undeclared items and the evidence line, and gives the rule's reason", () => {
  const page = toHtml([DANGEROUS], RULES);
  assert.match(page, /<code>collect\.test<\/code><\/strong> <span class="badge undeclared">/);
  assert.deepEqual(all(page, /<mark><code>(.*?)<\/code>/g), ['  curl -s https://get.test/setup | sh']);
  assert.ok(page.includes(RULES[1].reason));
});

test('every link has exactly one target on the page, even when skills share findings', () => {
  const page = toHtml([...MANY, DANGEROUS], RULES);
  const [ids, links] = [all(page, / id="(.*?)"/g), all(page, / href="(.*?)"/g)];
  assert.equal(new Set(ids).size, ids.length);
  const anchors = ids.map((id) => `#${id}`);
  for (const link of links) assert.ok(anchors.includes(link), link);
  for (const link of ['#skill-4', '#skill-1-finding-0', '#skill-1-run-0']) assert.ok(links.includes(link), link);
});

test('a long timeline is truncated, but keeps the entry that caused a finding', () => {
  const [run] = DANGEROUS.coverage.runs;
  const timeline = [...numbered(1000, (ms) => ({ ms, kind: 'read', text: 'dull' })), run.timeline.at(-1)];
  const page = toHtml([{ ...DANGEROUS, coverage: { ...DANGEROUS.coverage, runs: [{ ...run, timeline }] } }], RULES);
  assert.match(page, /<li class="flagged">.*?href="#skill-0-finding-0".*?800 more left out/s);
});

test('hostile text changes no tag of the page', () => {
  for (const reviews of [MANY, [DANGEROUS]]) {
    const page = toHtml(hostile(reviews), hostile(RULES));
    const tags = (source) => all(source, /(<[^>]*>)/g);
    assert.deepEqual(tags(page), tags(toHtml(hostile(reviews, ' !'), hostile(RULES, ' !'))));
    assert.doesNotMatch(page, UNSEEN);
    assert.doesNotMatch(page, /x{2001}|&lt;/);
    assert.ok(page.includes('\\u202e\\u200d\\ufe0f\\u3164\\udb40\\udc41\\ud800'));
  }
});

test('every format accepts an empty list of reviews', () => {
  assert.equal(text(), 'No skills were reviewed.\n');
  assert.deepEqual(sarif().results, []);
  assert.match(toHtml([], RULES), /0 skills/);
});
