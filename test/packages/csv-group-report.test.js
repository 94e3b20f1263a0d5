/** The bundled skill csv-group-report, with pandas and openpyxl from the real registry. */
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { inflateRawSync } from 'node:zlib';
import { runExamples } from '../../src/quality/examples.ts';
import { SkillLoader } from '../../src/skill/loader.ts';
import '../support/engine.js';
import { folder, openSandbox, ROOT } from '../support/sandbox.js';

const SKILL = join(ROOT, 'skills/csv-group-report');
const sandbox = await openSandbox({ policy: { install: 'allow' } });

async function report(csv, input) {
  const outDir = folder();
  const envelope = await sandbox.exec(SKILL, {
    input: { file_path: 'in.csv', group_by: 'region', agg_column: 'amount', ...input },
    files: [join(folder({ 'in.csv': csv }), 'in.csv')],
    outDir,
  });
  return { ...envelope, outDir };
}

async function groupsOf(csv, input) {
  const { data, error } = await report(csv, input);
  assert.ifError(error);
  return Object.fromEntries(data.groups.map(({ group, value }) => [group, value]));
}

/** Returns a zip file's entries as text, by name. It relies on each local header having the entry's size. */
function unzip(zip) {
  const entries = {};
  for (let at = 0; zip.toString('latin1', at, at + 4) === 'PK\x03\x04'; ) {
    const nameEnd = at + 30 + zip.readUInt16LE(at + 26);
    const start = nameEnd + zip.readUInt16LE(at + 28);
    const end = start + zip.readUInt32LE(at + 18);
    entries[zip.toString('utf8', at + 30, nameEnd)] = inflateRawSync(zip.subarray(start, end)).toString();
    at = end;
  }
  return entries;
}

/** Returns the cells: a string for text, a number for a number, and the XML for a formula or an error. */
function cellsOf(path) {
  const { 'xl/sharedStrings.xml': shared = '', 'xl/worksheets/sheet1.xml': sheet } = unzip(readFileSync(path));
  const texts = (xml) => Array.from(xml.matchAll(/<t\b[^>]*>(.*?)<\/t>/gs), ([, text]) => text);
  return Array.from(sheet.matchAll(/<c [^>]*[^/]>(.*?)<\/c>/gs), ([cell, content]) => {
    const value = /^<v>(.*)<\/v>$/.exec(content)?.[1];
    if (cell.includes('t="inlineStr"')) return texts(content)[0];
    if (cell.includes('t="s"')) return texts(shared)[value];
    return cell.includes('t="n"') && value ? Number(value) : cell;
  });
}

test('the examples give their expected results, with no warning', async () => {
  const { passed, cases } = await runExamples(await new SkillLoader().load(SKILL), async (options) => {
    const envelope = await sandbox.exec(SKILL, { ...options, outDir: folder() });
    assert.deepEqual(envelope.meta.warnings, []);
    return envelope;
  });
  assert.ok(passed && cases.length > 0, JSON.stringify(cases));
});

test('the workbook holds a titled row for each group, at the path that was asked for', async () => {
  const csv = 'Sales Region,Amount (EUR)\nSouth,0.1\nNorth,5\nSouth,0.2\n';
  const { outDir } = await report(csv, { output_path: 'out/sums.xlsx' });
  const cells = cellsOf(join(outDir, 'out/sums.xlsx'));
  assert.deepEqual(cells, ['Sales Region', 'sum of Amount (EUR)', 'North', 5, 'South', 0.3]);
});

test('text that looks like a formula, a number or an error is stored as text', async () => {
  const groups = ['#N/A', '007', '=1+1', 'NA', '_x0041_', 'a\0\x07b'];
  const { outDir } = await report(`=region,amount\n${groups.map((group) => `${group},1\n`).join('')}`);
  const texts = cellsOf(join(outDir, 'report.xlsx')).filter((_, index) => index % 2 === 0);
  assert.deepEqual(texts, ['=region', '#N/A', '007', '=1+1', 'NA', '_x005F_x0041_', 'a_x0000__x0007_b']);
});

test('each function skips empty cells, and a group with no number has no result', async () => {
  const csv = 'region,amount\na,1\na,\nb,\na,4\n';
  for (const [agg_func, a] of Object.entries({ sum: 5, mean: 2.5, count: 2, max: 4, min: 1 }))
    assert.deepEqual(await groupsOf(csv, { agg_func }), { a, b: agg_func === 'count' ? 0 : null }, agg_func);
});

test('a file gives the same sums however it was saved', async () => {
  for (const [csv, input] of [
    ['\uFEFFREGION,Amount\r\n\r\nä,"$1,234.50"\r\n,\r\nä,(4)\r\n'],
    ['sep=;\nregion;amount\nä;1.234,50\nä;-4\n'],
    ['region\tamount\nä\t1\u00a0234,5\n ä \t−4\n'],
    ['region;amount\nä;1.230\nä;0,5\n', { decimal: ',' }],
    [Buffer.from('region,amount\nä,1230.5\n', 'latin1'), { encoding: 'windows-1252' }],
  ])
    assert.deepEqual(await groupsOf(csv, input), { ä: 1230.5 }, String(csv));
});

test('a title, a total and a note are left out, each with a warning', async () => {
  const { data } = await report('Sales in May\n\nregion,amount\na,1\na,2\nTotal,3\nSource: the till\n');
  assert.deepEqual(data.groups, [{ group: 'a', value: 3 }]);
  assert.deepEqual(
    data.warnings.map((warning) => /^Line (\d) is left out/.exec(warning)?.[1]),
    ['1', '6', '7'],
  );
});

test('accents are normalized, and similar group names get a warning', async () => {
  const { data } = await report('region,amount\nä,1\na\u0308,1\nNorth,1\nnorth.,1\n');
  assert.deepEqual([data.group_count, data.warnings], [3, ["'North' and 'north.' are separate groups."]]);
});

test('ambiguous or invalid data gives an error that names the cause', async () => {
  for (const [csv, code, message] of [
    ['area,amount\na,1\n', 'COLUMN_NOT_FOUND', /'region'.*'area', 'amount'/],
    ['region,net amount,gross amount\na,1,2\n', 'AMBIGUOUS_COLUMN', /net amount.*gross amount/],
    ['region,amount\na,1\n\na,lots\n', 'NOT_A_NUMBER', /Line 4 has 'lots'/],
    ['region;amount\na;1.234\n', 'AMBIGUOUS_NUMBER', /Line 2.*"decimal"/],
    ['region;amount\na;1.5\na;2,5\n', 'NOT_A_NUMBER', /Line 3.*decimal mark/],
    ['region,amount\na,$1\na,€1\n', 'MIXED_UNITS', /Line 3/],
    ['region,amount\na,1,5\n', 'BAD_CSV', /Line 2 has 3 fields/],
    ['region,amount\n"a,1\nb,2\n', 'BAD_CSV', /line 2.*quotes/],
    [Buffer.from('\uFEFFregion,amount\na,1\n', 'utf16le'), 'BAD_ENCODING', /"encoding"/],
    ['region,amount\n', 'NO_ROWS', /no rows/],
  ]) {
    const { error } = await report(csv);
    assert.deepEqual([error?.code, error?.skillCode], ['SKILL_ERROR', code]);
    assert.match(error.message, message);
  }
});
