/** Finds content for an input file that the script will accept: an example from the skill, or the fields that it reads. */
import { posix } from 'node:path';
import { tryOrUndefined } from '../../../errors.ts';
import { parseJson } from '../../../json.ts';
import { KB } from '../../../units.ts';
import type { SkillIndex } from './skill-index.ts';
import { chooseText } from './values.ts';

interface Example {
  text: string;
  /** The file's path, or the prose that introduces the block. */
  label: string;
}

const MAX_EXAMPLES = 100;
const MAX_EXAMPLE_BYTES = 32 * KB;
const MAX_FIELDS = 40;
const LANGUAGES: Record<string, RegExp> = {
  json: /^json[c5]?$/,
  yaml: /^ya?ml$/,
  yml: /^ya?ml$/,
  md: /^(md|markdown)$/,
  txt: /^(te?xt)?$/,
};
const TEXT_FORMAT = /^(?!(pdf|docx?|xlsx?|pptx?|png|jpe?g|gif|webp|wav|mp[34]|zip|gz|tgz)$)[a-z\d]+$/;
const NOT_AN_EXAMPLE =
  /node_modules\/|(^|\/)(package(-lock)?|tsconfig|_?meta(data)?|plugin|evals|skill|readme|license|requirements)\.\w+$/i;
const FIELD_READ = /(?:\[|\.get\()["']([\p{L}_][\p{L}\d_ -]{0,40})["'](?!\] ?=[^=])[\],)]/gu;
const COLUMN_OPTION = /--[\w-]*(?:col|cols|columns?|fields?|target|label|group-?by|[xy])[ =]["']?([\w,]+)/g;

/** Manuals write JSON with comments, ellipses and trailing commas. Returns undefined if it is invalid even without them. */
function repairJson(text: string): string | undefined {
  const outsideStrings = (input: string, pattern: string) =>
    input.replace(new RegExp(`("(?:\\\\.|[^"\\\\\\n])*"?)|${pattern}`, 'g'), (_, string = '') => string);
  const repaired = outsideStrings(outsideStrings(text, '//.*|#.*|/\\*[^*]{0,200}\\*/|\\.\\.\\.,?'), ',(?=\\s*[\\]}])');
  return [text, repaired].find((each) => typeof tryOrUndefined(() => parseJson(each)) === 'object');
}

function listExamples(extension: string, index: SkillIndex): Example[] {
  const { files, documents } = index;
  const language = Object.hasOwn(LANGUAGES, extension) ? LANGUAGES[extension] : undefined;
  const bundled = files.byPath
    .keys()
    .filter((path) => path.endsWith(`.${extension}`) && !NOT_AN_EXAMPLE.test(path))
    .filter((path) => files.read(path).length <= MAX_EXAMPLE_BYTES)
    .map((path) => ({ label: path, text: index.read(path) }));
  const shown = documents
    .values()
    .flatMap(({ snippets }) => snippets)
    .filter((snippet) => !snippet.isInline && (language?.test(snippet.language) ?? snippet.language === extension))
    .map(({ code, context }) => ({ label: `${context} ${code.split('\n', 1)[0]}`, text: `${code}\n` }));
  return [...bundled.take(MAX_EXAMPLES), ...shown.take(MAX_EXAMPLES)];
}

const listFields = (source: string): string[] => [
  ...new Set(Array.from(source.matchAll(FIELD_READ).take(1000), (match) => match[1] ?? '')),
];

/** An example is likely to be the input if it is named like it, or if the script reads its keys. */
function score({ text, label }: Example, path: string, extension: string, readKeys: Set<string>): number {
  const { base, name } = posix.parse(path);
  const keys = new Set(Array.from(text.matchAll(/(?<![\w-])([\w-]{1,40})"?[:,]/g), (match) => match[1] ?? ''));
  const isStructured = /^(json|ya?ml|[ct]sv|toml)$/.test(extension);
  const shared = isStructured ? keys.intersection(readKeys).size : 0;
  const isNamed = label.includes(base) && (isStructured || label.endsWith(base) || !/^(md|txt)$/.test(extension));
  const isOnlyKind = !/^(json|ya?ml|toml|md|txt|py|[jt]s|sh|html)$/.test(extension);
  const isOutput = /output|response|returns|result/i.test(label) && !/output|result/.test(name);
  const fit = shared >= 2 && shared >= keys.size / 3 ? shared : 0;
  return (Number(isNamed) * 10 + fit + Number(isOnlyKind)) * (isOutput ? 0.3 : 1);
}

function createTable(command: string, source: string, separator: string): string | undefined {
  const named = Array.from(command.matchAll(COLUMN_OPTION), (match) => match[1]?.split(',') ?? []).flat();
  const read = listFields(source.match(/\b(?:row|df|record|r)(?:\[|\.get\()["'][^\n]{1,44}/g)?.join('\n') ?? '');
  const columns = [...new Set([...named, ...read])].filter(Boolean).slice(0, MAX_FIELDS);
  if (columns.length === 0) return undefined;
  const cell = (column: string, row: number) => {
    const value = chooseText(column, { source: '' });
    // A number is also acceptable text, and the reverse is not true.
    return /^(sample|1)$/.test(value) ? String((row % 3) + 1) : value;
  };
  const rows = Array.from({ length: 12 }, (_, row) => [row + 1, ...columns.map((column) => cell(column, row))]);
  return [['row', ...columns], ...rows].map((row) => `${row.join(separator)}\n`).join('');
}

/** Returns undefined if a general sample of the file's format is as good as anything that the skill shows. */
export function findExampleText(path: string, command: string, source: string, index: SkillIndex): string | undefined {
  const extension = posix.extname(path).slice(1).toLowerCase();
  if (!TEXT_FORMAT.test(extension)) return undefined;
  const properties = /\b(const|function)\b/.test(source) ? (source.match(/(?<=\w\??\.)\w+\b(?!\()/g) ?? []) : [];
  const readKeys = new Set([
    ...listFields(source),
    ...properties,
    ...(source.match(/(?<=["'])\w{2,40}(?=["'])/g) ?? []),
  ]);
  const ranked = listExamples(extension, index)
    .map((example) => ({ ...example, score: score(example, path, extension, readKeys) }))
    .filter((example) => example.score >= 1)
    .sort((a, b) => b.score - a.score);
  const texts = ranked.values().map(({ text }) => (extension === 'json' ? repairJson(text) : text));
  const example = texts.find(Boolean);
  if (example || !/^[ct]sv$/.test(extension)) return example;
  return createTable(command, source, extension === 'csv' ? ',' : '\t');
}
