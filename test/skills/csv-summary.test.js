import assert from 'node:assert/strict';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { cli, folder, openSandbox, ROOT } from '../support/sandbox.js';
import { dataOf, skillErrorOf } from './outcome.js';

const SKILL = join(ROOT, 'skills/csv-summary');
const sandbox = await openSandbox({ policy: 'strict' });
const summarize = (content, input) =>
  sandbox.exec(SKILL, { input, files: [join(folder({ 'table.csv': content }), 'table.csv')] });
const columnOf = async (values, input) =>
  dataOf(await summarize(['x\tother', ...values.map((value) => `${value}\ttext`)].join('\n'), input)).columns[0];

const ROWS = [
  ['city', 'day', 'price'],
  ['Zürich', '2026-01-31', '1200.5'],
  ['北京', '2026-02-01', '3'],
  ['Zürich', '2026-03-15', ''],
];
const COLUMNS = [
  {
    name: 'city',
    type: 'text',
    missing: 0,
    distinct: 2,
    top: [
      { value: 'Zürich', count: 2 },
      { value: '北京', count: 1 },
    ],
  },
  { name: 'day', type: 'date', missing: 0, min: '2026-01-31', max: '2026-03-15' },
  { name: 'price', type: 'number', missing: 1, min: 3, max: 1200.5, mean: 601.75, median: 601.75 },
];
const table = (separator = ',', end = '\n') => ROWS.map((row) => row.join(separator) + end).join('');
const UNICODE_TEXT = Buffer.from(`\ufeff${table('\t', '\r\n')}`, 'utf16le');

describe('a table gives the same summary', () => {
  const forms = {
    'when it is clean': [table()],
    'with a byte order mark and CRLF': [`\ufeff${table(',', '\r\n')}`],
    'with CR alone': [table(',', '\r')],
    'with no last line end': [table().trimEnd()],
    'with semicolons': [table(';')],
    'with tabs': [table('\t')],
    'with bars': [table('|')],
    'with a space after each comma': [table(', ')],
    'with a separator at the end of each line': [table(',', ',\n')],
    'with a sep= line': [`sep=;\r\n${table(';')}`],
    'with every field in quotes': [table().replace(/[^,\n]+/g, '"$&"')],
    'with empty rows': [`\n${table(',', '\n\n,,\n')}`],
    'with a decimal comma': [table(';').replace('1200.5', '1200,5')],
    'with a decimal comma and a thousands point': [table(';').replace('1200.5', '1.200,50')],
    'with a thousands comma': [table().replace('1200.5', '"1,200.50"')],
    'with the day first': [table().replace(/2026-(..)-(..)/g, '$2/$1/2026')],
    'with the month first': [table().replace(/2026-(..)-(..)/g, '$1/$2/2026')],
    'with accents as combining marks': [table().replace('ü', 'u\u0308')],
    'in UTF-16, once the encoding is given': [UNICODE_TEXT, { encoding: 'utf-16le' }],
  };
  for (const [name, [content, input]] of Object.entries(forms)) {
    test(name, async () => {
      const { rows, columns, warnings } = dataOf(await summarize(content, input));
      assert.deepEqual({ rows, columns, warnings }, { rows: 3, columns: COLUMNS, warnings: [] });
    });
  }

  const warned = {
    'below a title': [`Prices, 2026\n\n${table()}`, /Skipped line 1 \("Prices, 2026"\) as a title/],
    'above a total': [`${table()}Total,,1203.5\n`, /Left out line 5 \("Total,,1203.5"\)/],
    'with a row that ends early': [table().replace('15,', '15'), /too few fields: 1, from line 4/],
  };
  for (const [name, [content, warning]] of Object.entries(warned)) {
    test(`${name}, with a warning`, async () => {
      const { columns, warnings } = dataOf(await summarize(content));
      assert.deepEqual(columns, COLUMNS);
      assert.match(warnings.join('\n'), warning);
    });
  }
});

describe('the message names the cause and the fix', () => {
  const faults = {
    "for Excel's Unicode Text": [UNICODE_TEXT, /table\.csv is not utf-8 text.*"encoding".*utf-16le/],
    'for Windows-1252': [Buffer.from('a\ncafé\n', 'latin1'), /not utf-8 text.*windows-1252/],
    'for an empty file': ['\n\n', /The file is empty/],
    'for a row that is too long': ['a,b\n1,2\n3,4,5\n6,7\n', /3 fields in line 3 \("3,4,5"\), but 2 in line 1/],
    'for a quote that is never closed': ['a,b\n1,2\n"x,3\n', /Line 3 opens a quote/],
    'for text after a closing quote': ['a,b\n1,2\n"x"y,3\n', /Line 3 has text after a closing quote/],
    'for a number that can be read two ways': ['a;b\nx;1.234\n', /Line 2 has "1.234" under "b".*Set "decimal"/],
    'for a table with no header': ['1,2\n3,4\n', /line 1 \("1,2"\), looks like data. Set "header"/],
    'for one column of decimal commas': ['price\n1,5\n2,25\n', /2 fields in line 2 \("1,5"\).*set "separator"/],
  };
  for (const [name, [content, message]] of Object.entries(faults)) {
    test(name, async () => assert.match(skillErrorOf(await summarize(content)), message));
  }
});

describe('input options', () => {
  test('decimal sets the decimal mark', async () => {
    assert.equal((await columnOf(['1.234'], { decimal: ',' })).max, 1234);
    assert.equal((await columnOf(['1.234'], { decimal: '.' })).max, 1.234);
  });

  test('dateOrder sets whether the day or the month comes first', async () => {
    assert.deepEqual(await columnOf(['01/02/2026']), { name: 'x', type: 'date', missing: 0 });
    assert.equal((await columnOf(['01/02/2026'], { dateOrder: 'dmy' })).min, '2026-02-01');
    assert.equal((await columnOf(['01/02/2026'], { dateOrder: 'mdy' })).min, '2026-01-02');
  });

  test('separator overrides the detected separator', async () => {
    assert.equal(dataOf(await summarize('price\n1,5\n2,25\n', { separator: ';' })).columns[0].max, 2.25);
  });

  test('header: false reads the first row as data', async () => {
    const data = dataOf(await summarize('1,2\n3,4\n', { header: false }));
    assert.partialDeepStrictEqual(data, {
      rows: 2,
      columns: [
        { name: 'column 1', mean: 2 },
        { name: 'column 2', mean: 3 },
      ],
    });
  });

  test('skipLines skips the lines above the table', async () => {
    assert.deepEqual(dataOf(await summarize(`made,by,hand\n${table()}`, { skipLines: 1 })).columns, COLUMNS);
  });

  test('encoding sets the text encoding', async () => {
    const { columns } = dataOf(await summarize(Buffer.from('a\ncafé \x80\n', 'latin1'), { encoding: 'windows-1252' }));
    assert.deepEqual(columns[0].top, [{ value: 'café €', count: 1 }]);
  });
});

describe('values', () => {
  const kinds = {
    'amounts keep their unit, and brackets mean minus': [['$12', '($3)'], { unit: '$', min: -3, max: 12 }],
    'the words for nothing count as missing': [['1', 'NA', 'n/a', 'null', '-'], { type: 'integer', missing: 4 }],
    'NA in text is a value': [['NA', 'DE', 'FR'], { type: 'text', missing: 0, distinct: 3 }],
    'a leading zero makes an identifier': [['01234', '90210'], { type: 'text' }],
    'yes and no are booleans': [['Yes', 'no', 'TRUE'], { type: 'boolean', true: 2, false: 1 }],
    'a time with a zone is turned to UTC': [['2026-01-01T01:30+02:00'], { min: '2025-12-31T23:30:00' }],
    'a day that does not exist is invalid': [
      ['2026-02-27', '2026-02-28', '2026-02-30'],
      { invalid: 1, max: '2026-02-28' },
    ],
    'quotes hold line breaks, separators and quotes': [['"a\r\nb\t""c"""'], { top: [{ value: 'a\r\nb\t"c"' }] }],
  };
  for (const [name, [values, facts]] of Object.entries(kinds)) {
    test(name, async () => assert.partialDeepStrictEqual(await columnOf(values), facts));
  }

  test('a non-numeric value is left out, and its line number counts quoted line breaks', async () => {
    const { columns, warnings } = dataOf(await summarize('n,note\n1,"two\nlines"\n3,b\n#DIV/0!,c\n'));
    assert.partialDeepStrictEqual(columns[0], { type: 'integer', invalid: 1, mean: 2 });
    assert.match(warnings[0], /from line 5 \("#DIV\/0!"\)/);
  });

  test('two spellings of one word are counted apart, with a warning', async () => {
    for (const twin of ['new york', 'New\u00a0York', 'New York.', 'Ｎew York']) {
      const { columns, warnings } = dataOf(await summarize(`city\nNew York\n${twin}\n`));
      assert.equal(columns[0].distinct, 2);
      assert.ok(warnings[0].endsWith(`such as "New York" and "${twin}".`), warnings[0]);
    }
  });

  test('a subtotal among the rows is pointed out', async () => {
    const { warnings } = dataOf(await summarize('item,n\na,1\nSubtotal,1\nb,2\n'));
    assert.deepEqual(warnings, ['Rows that look like totals were counted as data, from line 3 ("Subtotal,1").']);
  });

  test('data rows above an empty row are not mistaken for a title', async () => {
    assert.partialDeepStrictEqual(dataOf(await summarize('a,b,\n1,2,\n\n3,4,5\n')), {
      rows: 2,
      columns: [{ name: 'a', mean: 2 }],
    });
  });
});

test('a file of 10 MB is summarized under strict', async () => {
  const rows = Array.from({ length: 250_000 }, (_, n) => `${n},2026-01-${10 + (n % 20)},"Müller, no. ${n}",${n % 4}.5`);
  const content = `id,day,name,price\n${rows.join('\n')}`;
  assert.ok(content.length > 10 * 2 ** 20);
  assert.partialDeepStrictEqual(dataOf(await summarize(content)), {
    rows: 250_000,
    columns: [{ median: 124_999.5 }, { max: '2026-01-29' }, { distinct: 250_000 }, { mean: 2 }],
  });
});

describe('choosing the file', () => {
  const cwd = folder({ 'a/sales.csv': 'n\n1', 'a/stock.csv': 'n\n2', 'b/stock.csv': 'n\n3', 'notes.md': 'Notes' });
  async function pass(paths, file) {
    const input = file ? ['--input', JSON.stringify({ file })] : [];
    return (await cli(['exec', SKILL, ...paths.flatMap((path) => ['--file', path]), ...input], { cwd })).json;
  }

  test('the only table needs no input, in whatever folder it is', async () => {
    assert.equal(dataOf(await pass(['a/sales.csv', 'notes.md'])).file, 'a/sales.csv');
  });

  test('a name that only one file has is enough', async () => {
    assert.equal(dataOf(await pass(['a', 'b'], 'sales.csv')).file, 'a/sales.csv');
  });

  test('a path tells apart two files of one name', async () => {
    assert.equal(dataOf(await pass(['a', 'b'], 'b/stock.csv')).columns[0].max, 3);
  });

  test('a name that two files have is refused, with both paths', async () => {
    assert.match(skillErrorOf(await pass(['a', 'b'], 'stock.csv')), /one of: a\/stock.csv, b\/stock.csv\.$/);
  });

  test('an unknown name is rejected with a list of the available files', async () => {
    assert.match(skillErrorOf(await pass(['b'], 'ock.csv')), /no file ock.csv.*one of: b\/stock.csv/);
  });

  test('with no file, the message says how to pass one', async () => {
    assert.match(skillErrorOf(await pass([])), /--file/);
  });
});
