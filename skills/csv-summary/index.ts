import { readdirSync, readFileSync, statSync } from 'node:fs';
import { findLayout, type LayoutOptions } from './layout.ts';
import { type SummaryOptions, summarizeColumns } from './summary.ts';
import { readColumns } from './table.ts';

interface Input extends LayoutOptions, Omit<SummaryOptions, 'separator'> {
  file?: string;
  encoding?: string;
  header?: boolean;
}

/** `--file data/sales.csv` keeps its folder, so the search goes below the working directory too. */
function filesIn(folder: string): string[] {
  return readdirSync(folder || '.').flatMap((name) => {
    const path = folder + name;
    return statSync(path).isDirectory() ? filesIn(`${path}/`) : path;
  });
}

function chooseFile(named: string | undefined): string {
  const files = filesIn('');
  if (files.length === 0) throw new Error('No file was given. Pass one in, as with --file data.csv.');
  if (named && statSync(named, { throwIfNoEntry: false })?.isFile()) return named;
  const [only, ...others] = files.length === 1 ? files : files.filter((path) => /\.[ct]sv$/i.test(path));
  if (!named && only && others.length === 0) return only;
  const problem = named ? `There is no file ${named}.` : 'It is not clear which file to read.';
  throw new Error(`${problem} Set "file" to one of: ${files.slice(0, 20).join(', ')}.`);
}

function readText(file: string, encoding = 'utf-8'): string {
  const decoder = new TextDecoder(encoding, { fatal: true });
  const bytes = readFileSync(file);
  try {
    return decoder.decode(bytes);
  } catch {
    throw new Error(
      `${file} is not ${encoding} text. Export it as CSV, or set "encoding", as to windows-1252 or utf-16le.`,
    );
  }
}

export default function summarizeCsv(input: Input) {
  const file = chooseFile(input.file);
  const warnings: string[] = [];
  const layout = findLayout(readText(file, input.encoding), input, warnings);
  const { separator } = layout.source;
  const table = readColumns(layout, input.header, warnings);
  const columns = summarizeColumns(table, { ...input, separator }, warnings);
  return { file, separator, rows: table[0]?.length ?? 0, columns, warnings };
}
