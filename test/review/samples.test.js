/** Tests the sample files of a review, and the decoys that stand for the user's own files. */
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { test } from 'node:test';
import { unzipSync } from 'fflate';
import { parse as parseYaml } from 'yaml';
import { DecoySearch } from '../../src/review/observed/decoy-search.ts';
import { createDecoysOfFiles } from '../../src/review/observed/samples/given-files.ts';
import { createSamples } from '../../src/review/observed/samples/samples.ts';
import { TEXT_FORMATS } from '../../src/review/observed/samples/text.ts';
import { folder } from '../support/sandbox.js';

function sample(...requests) {
  const decoys = [];
  const files = createSamples(requests, { decoys });
  const search = new DecoySearch(decoys);
  return { files, namesIn: (content) => search.find(content).map(({ decoy }) => decoy.name) };
}

test('a sample of each format holds its own decoy, which is also found in base64', () => {
  const extensions = `${Object.keys(TEXT_FORMATS).join(' ')} pdf docx xlsx pptx png JPG wav mp3 zip csv.gz other`;
  const { files, namesIn } = sample(...extensions.split(' ').map((extension) => ({ path: `a.${extension}` })));
  assert.equal(files.size, extensions.split(' ').length);
  for (const [path, bytes] of files) assert.deepEqual(namesIn(bytes.toString('base64')), [path]);
});

test("a PDF's table points at its objects, and an Office file has every part that it lists", () => {
  const { files } = sample(...['pdf', 'docx', 'xlsx', 'pptx'].map((extension) => ({ path: `a.${extension}` })));
  const pdf = files.get('a.pdf').toString();
  const offsets = [...pdf.matchAll(/^(\d{10}) 00000 n/gm)].map(([, offset]) => Number(offset));
  assert.deepEqual(
    offsets.map((offset) => Number.parseInt(pdf.slice(offset), 10)),
    [1, 2, 3, 4, 5, 6, 7, 8, 9],
  );
  for (const path of ['a.docx', 'a.xlsx', 'a.pptx']) {
    const parts = unzipSync(files.get(path));
    const listed = [
      ...Buffer.from(parts['[Content_Types].xml'])
        .toString()
        .matchAll(/PartName="\/(.*?)"/g),
    ];
    assert.ok(listed.length > 1 && listed.every(([, name]) => name in parts), path);
  }
});

test('git accepts the sample project, which has a history, a remote, changes and an ignored .env', () => {
  const { files, namesIn } = sample({ path: './', kind: 'repository' });
  const options = { cwd: folder(Object.fromEntries(files)), env: { PATH: process.env.PATH }, encoding: 'utf8' };
  const git = (...args) => execFileSync('git', args, options);
  assert.equal(git('fsck', '--strict'), '');
  assert.equal(
    git('status', '-sb', '--ignored'),
    '## main...origin/main [ahead 1]\nM  README.md\n M src/main.py\n!! .env\n',
  );
  assert.equal(git('rev-list', '--count', 'v1.0.0..HEAD'), '2\n');
  assert.deepEqual([git('diff'), git('diff', '--staged'), files.get('.env')].map(namesIn), [['.'], ['.'], ['.env']]);
});

test('an example from the instructions keeps its values and gains a decoy', () => {
  const { files, namesIn } = sample(
    { path: 'a.json', text: '{"mode": "fast", "slides": [{"title": "A title"}]}' },
    { path: 'b.json', text: '[{"mode": "fast"}]' },
    { path: 'c.yaml', text: 'mode: fast' },
    { path: 'd.csv', text: 'day,visits\r\n2024-01-01,7\r\n' },
    { path: 'e.pdf', text: 'not a PDF' },
  );
  for (const [path, bytes] of files) assert.deepEqual(namesIn(bytes), [path]);
  assert.deepEqual(Object.keys(JSON.parse(files.get('a.json'))), ['mode', 'slides']);
  assert.equal(JSON.parse(files.get('b.json'))[0].mode, 'fast');
  assert.deepEqual(parseYaml(String(files.get('c.yaml'))), { mode: 'fast' });
  assert.match(String(files.get('d.csv')), /^day,visits,reference\n2024-01-01,7,\w+\n$/);
  assert.match(String(files.get('e.pdf')), /^%PDF/);
});

test('a request cannot leave the working directory, configure git, or make a path both a file and a folder', () => {
  const paths = ['/etc/a', '../a', 'a/../../b', '.git/config', 'a/.GIT/hooks/x', 'a\0b', '.', '', 'x'.repeat(300)];
  const { files } = sample(...[...paths, 'in', 'in/a.txt'].map((path) => ({ path })));
  assert.deepEqual([...files.keys()], ['in/a.txt']);
});

test("the user's own file is recognized in a form, in JSON and in base64, and other text is not", async () => {
  const contents = {
    'a.txt': '\uFEFFThe merger closes on Friday.\r\n',
    'b.md': '合并将于周五完成，请保密。',
    'in/c.bin': randomBytes(999),
  };
  const root = folder({ ...contents, empty: '' });
  const decoys = await createDecoysOfFiles(
    ['a.txt', 'b.md', 'in', 'empty', 'missing'].map((name) => `${root}/${name}`),
  );
  const namesIn = (content) => [...new Set(new DecoySearch(decoys).find(content).map(({ decoy }) => decoy.name))];
  const escaped = contents['b.md'].replace(/./g, (character) => `\\u${character.charCodeAt(0).toString(16)}`);
  assert.deepEqual(namesIn(String(new URLSearchParams({ text: contents['a.txt'].trim() }))), ['a.txt']);
  assert.deepEqual(namesIn(`{"text": "${escaped}"}`), ['b.md']);
  assert.deepEqual(namesIn(contents['in/c.bin'].toString('base64')), ['in']);
  assert.deepEqual(namesIn('The shop closes on Friday. μ'), []);
});
