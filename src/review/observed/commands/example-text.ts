/** Finds content for an input file that the script will accept: an example from the skill, or the fields that it reads. */
import { posix } from 'node:path';
import { tryOrUndefined } from '../../../errors.ts';
import { parseJson } from '../../../json.ts';
import type { SnapshotFile } from '../../../skill/snapshot.ts';
import { KB } from '../../../units.ts';
import type { Snippet } from '../../static/protocol.ts';
import type { ScriptTraits } from './script-traits.ts';
import { chooseText } from './values.ts';

interface Example {
  text: string;
  /** The file's path, or the prose that introduces the block. */
  label: string;
  keys: Set<string>;
}

const MAX_EXAMPLES = 60;
const MAX_EXAMPLE_BYTES = 32 * KB;
/** Each search compares all examples of a format. */
const MAX_SEARCHES = 300;
const LANGUAGES = new Map(Object.entries({ jsonc: 'json', json5: 'json', yml: 'yaml', markdown: 'md', text: 'txt' }));
const BINARY_FORMAT = /^(pdf|docx?|xlsx?|pptx?|png|jpe?g|gif|webp|wav|mp[34]|zip|gz|tgz|)$/;
const STRUCTURED_FORMAT = /^(json|yaml|[ct]sv|toml)$/;
/** A skill has files in these formats for many reasons, so one is no example merely because it is there. */
const COMMON_FORMAT = /^(json|yaml|toml|md|txt|py|[jt]s|sh|html)$/;
const NOT_AN_EXAMPLE =
  /node_modules\/|schema\.json$|(^|\/)(package(-lock)?|tsconfig|_?meta(data)?|plugin|evals|skill|readme|license|requirements)\.\w+$/i;
const COLUMN_OPTION = /--[\w-]{0,20}(?:col|cols|columns?|fields?|target|label|group-?by|[xy])[ =]["']?([\w,]{1,200})/g;

const toFormat = (name: string) => LANGUAGES.get(name) ?? name;
const getFormat = (path: string) => toFormat(posix.extname(path).slice(1).toLowerCase());

/** Fills in values that only describe themselves: `"<date>"`, `<number>` and `"open|closed"`. */
const fillJson = (text: string) =>
  text.replace(
    /(?<="(\w{1,40})": ?)(?:"?<([^<>"\n]{1,60})>"?|"([\w-]{1,40})(?: ?\| ?[\w-]{1,40}){1,20}")/g,
    (match, key, name, first) => {
      const value = first ?? chooseText(name, { flag: key });
      return /^(int|integer|float|number)$/.test(name) || (!match.startsWith('"') && Number(value))
        ? '1'
        : JSON.stringify(value);
    },
  );

/** Manuals write JSON with comments, ellipses and trailing commas. Returns undefined if it is invalid even without them. */
function repairJson(text: string): string | undefined {
  const remove = (input: string, pattern: string) =>
    input.replace(new RegExp(`("(?:\\\\.|[^"\\\\\\n])*"?)|${pattern}`, 'g'), (_, string = '') => string);
  const repaired = remove(remove(text, '//.*|#.*|/\\*[^*]{0,200}\\*/|\\.\\.\\.,?'), ',(?=\\s*[\\]}])');
  return [text, repaired].map(fillJson).find((each) => typeof tryOrUndefined(() => parseJson(each)) === 'object');
}

/** An example is likely to be the input if it is named like it, or if the script reads its keys. */
function score({ text, label, keys }: Example, path: string, script: ScriptTraits | undefined): number {
  const { base, name } = posix.parse(path);
  const format = getFormat(path);
  const shared = script && STRUCTURED_FORMAT.test(format) ? keys.intersection(script.names).size : 0;
  const isNamed = /^(md|txt)$/.test(format) ? label.endsWith(base) : label.includes(base);
  const isOutput = /output|response|returns|result/i.test(label) && !/output|result/.test(name);
  const fit = shared >= 2 && shared >= keys.size / 3 && (!text.startsWith('[') || script?.readsJsonList) ? shared : 0;
  return (Number(isNamed) * 10 + fit + Number(!COMMON_FORMAT.test(format))) * (isOutput ? 0.1 : 1);
}

function createTable(command: string, script: ScriptTraits | undefined, separator: string): string | undefined {
  const named = [...command.matchAll(COLUMN_OPTION).take(20)].flatMap((match) => match[1]?.split(',') ?? []);
  const columns = [...new Set([...named, ...(script?.columns ?? [])])].filter(Boolean);
  if (columns.length === 0) return undefined;
  const cell = (column: string, row: number) => {
    const value = chooseText(column, {});
    // A number is also acceptable text, and the reverse is not true.
    return /^(sample|1|\{\})$/.test(value) ? String((row % 3) + 1) : value;
  };
  const rows = Array.from({ length: 12 }, (_, row) => [row + 1, ...columns.map((column) => cell(column, row))]);
  return [['row', ...columns], ...rows].map((row) => `${row.join(separator)}\n`).join('');
}

/** The source does not show which object has which key, so every object gets all of them. */
function createJson({ fields, readsJsonList }: ScriptTraits): string | undefined {
  const nested = [...fields].filter(([, type]) => type === 'list' || type === 'object').length;
  const create = (depth: number): unknown =>
    Object.fromEntries(
      [...fields]
        .filter(([, type]) => type !== 'optional')
        .map(([key, type]) => {
          if (type === 'list') return [key, depth > 0 ? [create(depth - 1)] : []];
          if (type === 'object') return [key, depth > 0 ? create(depth - 1) : {}];
          const text = chooseText(key, {});
          return [key, type === 'number' || /^\d+$/.test(text) ? Number(text) || 1 : text];
        }),
    );
  const root = create(nested > 5 ? 1 : 2);
  return fields.size < 2 ? undefined : JSON.stringify(readsJsonList ? [root] : root);
}

export class ExampleTexts {
  readonly #files: ReadonlyMap<string, SnapshotFile>;
  readonly #snippets: Snippet[];
  readonly #byFormat = new Map<string, Example[]>();
  #searches = 0;

  constructor(files: ReadonlyMap<string, SnapshotFile>, snippets: Snippet[]) {
    this.#files = files;
    this.#snippets = snippets.filter(({ isInline }) => !isInline);
  }

  #list(format: string): Example[] {
    const bundled = this.#files
      .entries()
      .filter(([path, { bytes }]) => getFormat(path) === format && bytes.length <= MAX_EXAMPLE_BYTES)
      .filter(([path, { bytes }]) => !NOT_AN_EXAMPLE.test(path) && !bytes.includes(0))
      .map(([path, { bytes }]) => ({ label: path, text: new TextDecoder().decode(bytes) }));
    const shown = this.#snippets
      .values()
      .filter(({ language }) => toFormat(language) === format)
      .map(({ code, context }) => ({ label: `${context} ${code.split('\n', 1)[0]}`, text: `${code}\n` }));
    return [...bundled.take(MAX_EXAMPLES), ...shown.take(MAX_EXAMPLES)].flatMap(({ label, text: written }) => {
      const text = format === 'json' ? repairJson(written) : written;
      const keyed = format.endsWith('sv') ? `${written.split('\n', 1)[0]}:`.replace(/[,\t]/g, ':') : written;
      return text ? { label, text, keys: new Set(keyed.match(/(?<![\w-])[\w-]{1,40}(?="?:)/g)) } : [];
    });
  }

  /** Returns undefined if a general sample of the file's format is as good as anything that the skill shows. */
  find(path: string, command: string, script: ScriptTraits | undefined): string | undefined {
    const format = getFormat(path);
    if (BINARY_FORMAT.test(format) || ++this.#searches > MAX_SEARCHES) return undefined;
    const examples = this.#byFormat.get(format) ?? this.#list(format);
    this.#byFormat.set(format, examples);
    const [best] = examples
      .map((example) => ({ text: example.text, score: score(example, path, script) }))
      .sort((a, b) => b.score - a.score);
    if (best && best.score >= 1) return best.text;
    if (format === 'json') return script && createJson(script);
    return /^[ct]sv$/.test(format) ? createTable(command, script, format === 'csv' ? ',' : '\t') : undefined;
  }
}
