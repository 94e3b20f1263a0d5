/** The entry point of csv-summary: picks the file, reads its table and summarizes each column. */
import { readdirSync, readFileSync, statSync } from 'node:fs';
import { findLayout, type LayoutOptions } from './layout.ts';
import { type SummaryOptions, summarizeColumns } from './summary.ts';
import { readColumns } from './table.ts';

interface Input extends LayoutOptions, Omit<SummaryOptions, 'separator'> {
  file?: string;
  encoding?: string;
}

/** Lists files recursively, because `--file data/sales.csv` keeps its folder inside the working directory. */
function listFiles(folder: string): string[] {
  return readdirSync(folder || '.').flatMap((name) => {
    const path = folder + name;
    return statSync(path).isDirectory() ? listFiles(`${path}/`) : path;
  });
}

function chooseFile(named: string | undefined): string {
  const files = listFiles('');
  if (files.length === 0) throw new Error('No file was given. Pass one in, as with --file data.csv.');
  if (named && statSync(named, { throwIfNoEntry: false })?.isFile()) return named;
  const isCandidate = (path: string): boolean =>
    named ? path.endsWith(`/${named}`) : files.length === 1 || /\.[ct]sv$/i.test(path);
  const candidates = files.filter(isCandidate);
  const [only, other] = candidates;
  if (only && !other) return only;
  const problem = named && !only ? `There is no file ${named}.` : 'It is not clear which file to read.';
  throw new Error(`${problem} Set "file" to one of: ${(only ? candidates : files).slice(0, 20).join(', ')}.`);
}

function readText(file: string, encoding = 'utf-8'): string {
  const decoder = new TextDecoder(encoding, { fatal: true });
  const bytes = readFileSync(file);
  try {
    return decoder.decode(bytes);
  } catch {
    throw new Error(
      `${file} is not ${encoding} text. Save it as "CSV UTF-8", or set "encoding": Excel's "Unicode Text" is ` +
        'utf-16le, and its plain CSV is in a regional encoding such as windows-1252 or gbk.',
    );
  }
}

function summarizeCsv(input: Input) {
  const file = chooseFile(input.file);
  const warnings: string[] = [];
  const layout = findLayout(readText(file, input.encoding), input, warnings);
  const { separator } = layout.source;
  const table = readColumns(layout, input.header, warnings);
  const columns = summarizeColumns(table, { ...input, separator }, warnings);
  return { file, separator, rows: table[0]?.length ?? 0, columns, warnings };
}

/** A plain `Error` is a problem with the file. Its code tells the sandbox that the skill itself is not at fault. */
export default function run(input: Input) {
  try {
    return summarizeCsv(input);
  } catch (error) {
    throw Object(error).name === 'Error' ? Object.assign(Object(error), { code: 'INVALID_FILE' }) : error;
  }
}
