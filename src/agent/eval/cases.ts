/** Parses the YAML file of evaluation cases, and reports each problem with its line number. */

import { readFileSync, statSync } from 'node:fs';
import { closest } from 'fastest-levenshtein';
import { type Document, isAlias, isMap, isNode, isScalar, isSeq, LineCounter } from 'yaml';
import { describeCause, getErrorMessage, invalidInput } from '../../errors.ts';
import { foldName } from '../../skill-name.ts';
import { formatSize, MB } from '../../units.ts';
import { describeYamlError, keepExactNumbers, parseYaml, toBoundedValue } from '../../yaml.ts';
import { toSingleLine } from '../sanitize.ts';

export interface EvalCase {
  line: number;
  request: string;
  /** The acceptable skills. Empty if the request should reach no skill. */
  expected: string[];
  /** The skill's input when the built-in search chooses, since there is then no model to supply it. */
  input: unknown;
  files: string[] | undefined;
  /** A subset that the skill's `data` must contain. */
  result: unknown;
  /** Strings that the model's final answer must all contain. */
  answer: string[] | undefined;
}

interface CaseFile {
  document: Document;
  lineOf(node: unknown): number;
  report(node: unknown, problem: string): void;
}

const MAX_FILE_BYTES = 4 * MB;
const KEYS = ['request', 'skill', 'input', 'files', 'result', 'answer'];
const NO_SKILL = ['none', 'null', '~'];

const FORMAT_HINT = `Write a list such as "- {request: where is my order, skill: orders}". Keys: ${KEYS.join(', ')}.`;
const invalidCases = (lines: string[]) => invalidInput(lines.slice(0, 50).join('\n'), FORMAT_HINT);

function readText(file: string): string {
  try {
    const stats = statSync(file);
    if (!stats.isFile()) throw new Error('it is not a file');
    if (stats.size > MAX_FILE_BYTES) throw new Error(`it is larger than ${formatSize(MAX_FILE_BYTES)}`);
    const text = new TextDecoder('utf-8', { fatal: true }).decode(readFileSync(file));
    return text.replace(/\r\n?/g, '\n');
  } catch (error) {
    const message = `The cases in ${file} cannot be read: ${describeCause(error)}.`;
    throw invalidInput(message, 'Name a YAML or JSON file that is saved as UTF-8.');
  }
}

const resolveAlias = ({ document }: CaseFile, node: unknown) => (isAlias(node) ? node.resolve(document) : node);

/** Returns a YAML map's values by lower-cased key, and reports unknown and duplicate keys. */
function readFields(source: CaseFile, map: unknown, keys: string[]): Map<string, unknown> {
  const fields = new Map<string, unknown>();
  for (const { key, value } of isMap(map) ? map.items : []) {
    const name = toSingleLine(String(key), 80).toLowerCase();
    if (name.includes(':')) source.report(key, "a key's colon needs a plain space after it");
    else if (!keys.includes(name))
      source.report(key, `"${name}" is an unknown key; did you mean "${closest(name, keys)}"?`);
    else if (fields.has(name)) source.report(key, `"${name}" is given twice`);
    else fields.set(name, resolveAlias(source, value) ?? key);
  }
  return fields;
}

/** Returns scalars as their source text, so that `answer: 1.50` does not become 1.5. */
function readStrings(source: CaseFile, node: unknown, key: string): string[] {
  return (isSeq(node) ? node.items : [node]).flatMap((raw) => {
    const item = resolveAlias(source, raw);
    const text = isScalar(item) ? item.source?.trim() : undefined;
    if (!text) source.report(item, `"${key}" must be text${isMap(item) ? '; put it in quotes' : ', and not empty'}`);
    return text || [];
  });
}

function readExpectedSkills(source: CaseFile, node: unknown, skills: string[]): string[] {
  const names = readStrings(source, node, 'skill').map(foldName);
  const unknown = names.filter((name) => !skills.includes(name));
  if (names.length === 1 && unknown.some((name) => NO_SKILL.includes(name))) return [];
  for (const name of unknown.map((name) => toSingleLine(name, 128))) {
    const advice = skills.length > 0 ? `did you mean "${closest(name, skills)}"?` : 'the catalog is empty';
    source.report(node, `"${name}" is not among the skills that an agent sees in this catalog; ${advice}`);
  }
  return names;
}

function parseCase(source: CaseFile, node: unknown, skills: string[]): EvalCase {
  const fields = readFields(source, node, KEYS);
  const read = <Value>(key: string, parse: (field: unknown) => Value) =>
    fields.has(key) ? parse(fields.get(key)) : undefined;
  const texts = (key: string) => read(key, (field) => readStrings(source, field, key));
  const value = (key: string) => read(key, (field): unknown => (isNode(field) ? field.toJS(source.document) : null));
  if (!fields.has('request')) source.report(node, 'the case has no "request"');
  if (!fields.has('skill')) source.report(node, 'the case has no "skill"; write "skill: none" if it expects none');
  if (isSeq(fields.get('request'))) source.report(fields.get('request'), '"request" must not be a list');
  const expected = read('skill', (field) => readExpectedSkills(source, field, skills)) ?? [];
  if (fields.has('skill') && expected.length === 0 && fields.has('result'))
    source.report(node, '"result" needs an expected skill');
  const request = texts('request')?.[0] ?? '';
  const checks = { result: value('result'), answer: texts('answer') };
  return { line: source.lineOf(node), request, expected, input: value('input'), files: texts('files'), ...checks };
}

/** `skills` lists the skill names that a case may expect. */
export function readCases(file: string, skills: string[]): EvalCase[] {
  const [text, lineCounter] = [readText(file), new LineCounter()];
  const document = parseYaml(text, { lineCounter, prettyErrors: false, stringKeys: true });
  const syntaxError = document.errors[0] && describeYamlError(text, document.errors[0]);
  if (syntaxError) throw invalidCases([`${file}:${syntaxError.line}: ${syntaxError.cause}`]);

  const problems: string[] = [];
  const lineOf = (node: unknown) => lineCounter.linePos((isNode(node) && node.range?.[0]) || 0).line;
  const report = (node: unknown, problem: string) => problems.push(`${file}:${lineOf(node)}: ${problem}`);
  const source: CaseFile = { document, lineOf, report };
  const { contents } = document;
  const list = isMap(contents) ? readFields(source, contents, ['cases']).get('cases') : contents;
  let cases: EvalCase[];
  try {
    keepExactNumbers(document);
    toBoundedValue(document, 2 * MAX_FILE_BYTES);
    cases = (isSeq(list) ? list.items : []).map((item) => parseCase(source, resolveAlias(source, item), skills));
  } catch (error) {
    throw invalidCases([`${file}: ${getErrorMessage(error)}`]);
  }
  // An empty file is an error, so that it cannot pass in CI.
  if (cases.length === 0) problems.push(`${file}: there is no list of cases`);
  if (problems.length > 0) throw invalidCases(problems);
  return cases;
}
