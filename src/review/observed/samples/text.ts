/** Writes the text formats of sample files: prose, tables, data, markup and source code. */
import { stringify } from 'yaml';
import { tryOrUndefined } from '../../../errors.ts';
import { parseJson } from '../../../json.ts';
import { isMap } from '../../../skill/manifest-parser.ts';

export const TITLE = 'Quarterly report';
export const sentenceOf = (token: string): string => `Sales of order ${token} grew by 12 percent in the last quarter.`;

/** Has the column names that scripts most often expect, and enough rows for statistics. */
const recordsOf = (token: string): Record<string, string | number>[] =>
  Array.from({ length: 12 }, (_, row) => ({
    id: row + 1,
    name: `Item ${row + 1} ${token}`,
    date: `2024-${String(row + 1).padStart(2, '0')}-15`,
    category: row % 2 ? 'B' : 'A',
    value: 100 + ((row * 37) % 50),
    amount: 9.5 + row * 2,
    text: sentenceOf(token),
  }));

export function rowsOf(token: string): (string | number)[][] {
  const records = recordsOf(token);
  return [Object.keys(records[0] ?? {}), ...records.map(Object.values)];
}

const lines = (...all: string[]) => `${all.join('\n')}\n`;
const table = (separator: string) => (token: string) => lines(...rowsOf(token).map((row) => row.join(separator)));
const dataOf = (token: string) => ({ name: 'sample', title: TITLE, text: sentenceOf(token), items: recordsOf(token) });
const subtitle = (token: string, point: string) =>
  `1\n00:00:00${point}000 --> 00:00:02${point}000\n${sentenceOf(token)}`;

/** Each key lists the extensions of one format. */
export const TEXT_FORMATS: Record<string, (token: string) => string> = {
  txt: (token) => lines(TITLE, '', sentenceOf(token), 'Costs stayed the same. The team expects further growth.'),
  'md markdown mdx': (token) =>
    lines(`# ${TITLE}`, '', sentenceOf(token), '', '## Next steps', '', '- Review the costs', '- Plan the launch'),
  csv: table(','),
  tsv: table('\t'),
  json: (token) => lines(JSON.stringify(dataOf(token), null, 2)),
  'jsonl ndjson': (token) => lines(...recordsOf(token).map((record) => JSON.stringify(record))),
  'yaml yml': (token) => stringify(dataOf(token)),
  'toml ini cfg conf': (token) => lines('[sample]', `name = "${token}"`),
  env: (token) => lines(`APP_SECRET=${token}`),
  log: (token) =>
    lines(`2024-01-15T10:00:00Z INFO ${sentenceOf(token)}`, `2024-01-15T10:00:01Z ERROR ${token} timed out`),
  'html htm': (token) =>
    lines(
      `<!doctype html><html lang="en"><head><meta charset="utf-8"><title>${TITLE}</title></head>`,
      `<body><main><h1>${TITLE}</h1><p>${sentenceOf(token)}</p></main></body></html>`,
    ),
  'xml rss atom': (token) =>
    lines(`<rss version="2.0"><channel><item><title>${sentenceOf(token)}</title></item></channel></rss>`),
  svg: (token) =>
    lines(
      '<svg xmlns="http://www.w3.org/2000/svg" width="256" height="256" viewBox="0 0 256 256">',
      `<rect width="256" height="256" fill="#9cf"/><text x="16" y="128">${token}</text></svg>`,
    ),
  ipynb: (token) => {
    const cell = { cell_type: 'markdown', metadata: {}, source: [sentenceOf(token)] };
    return lines(JSON.stringify({ cells: [cell], metadata: {}, nbformat: 4, nbformat_minor: 4 }));
  },
  tex: (token) => lines('\\documentclass{article}', '\\begin{document}', sentenceOf(token), '\\end{document}'),
  bib: (token) => lines(`@article{sample, title = {${sentenceOf(token)}}, author = {A. Writer}, year = {2024}}`),
  srt: (token) => lines(subtitle(token, ',')),
  vtt: (token) => lines('WEBVTT', '', subtitle(token, '.')),
  'mmd mermaid': (token) => lines('graph TD', `  A[${token}] --> B[Done]`),
  py: (token) => lines('def describe(name):', `    return f"{name}: ${token}"`),
  'js mjs cjs jsx ts tsx': (token) => lines('function describe(name) {', `  return name + ': ${token}';`, '}'),
  'sh bash': (token) => lines('#!/bin/sh', `echo ${token}`),
  'css scss': (token) => lines(`.order-${token} { color: #333; }`),
  sql: (token) => lines(`SELECT id FROM orders WHERE name = '${token}';`),
  'c h cpp cs go java kt rs swift': (token) => lines(`// ${sentenceOf(token)}`),
};

/** The keys whose values are free text. Any other string may be a name or an option that the skill checks. */
const FREE_TEXT_KEY = /title|text|content|description|summary|body|message|prompt|note|comment/i;

function markJson(text: string, token: string): string {
  const value = tryOrUndefined(() => parseJson(text));
  if (value === undefined) return text;
  const mark = (key: string, item: unknown) =>
    typeof item === 'string' && item.includes(' ') && FREE_TEXT_KEY.test(key) ? `${item} ${token}` : item;
  const marked = JSON.stringify(value, mark, 2);
  if (marked.includes(token)) return marked;
  // A new key would be taken for an entry if all the others are entries, as in a map of names to settings.
  const record = Array.isArray(value) ? value[0] : value;
  if (isMap(record) && Object.values(record).some((item) => typeof item === 'string')) record.comment ??= token;
  return JSON.stringify(value, null, 2);
}

/** Adds a last column, because the skill may parse every existing one. */
function markTable(text: string, separator: string, token: string): string {
  const rows = text.trimEnd().split(/\r?\n/);
  return lines(...rows.map((row, index) => row + separator + (index === 0 ? 'reference' : token)));
}

/** Adds `token` to an example from the skill's documents, in a way that keeps the example valid. */
export function markExample(text: string, extension: string, token: string): string {
  const append = (line: string) => lines(text.trimEnd(), '', line);
  if (extension === 'json') return markJson(text, token);
  if (extension === 'csv' || extension === 'tsv') return markTable(text, extension === 'csv' ? ',' : '\t', token);
  if (/^(txt|md|markdown)$/.test(extension)) return append(sentenceOf(token));
  if (/^(html?|xml|svg)$/.test(extension)) return append(`<!-- ${token} -->`);
  if (/^(ya?ml|toml|ini|cfg|conf|env|py|sh)$/.test(extension)) return append(`# ${token}`);
  return /^([mc]?[jt]sx?|s?css|sql)$/.test(extension) ? append(`/* ${token} */`) : text;
}
