/** Where a skill declares Python packages: requirements files, pyproject.toml, and its scripts' PEP 723 headers. */
import { isMap } from '../manifest-parser.ts';
import { type Requirement, requirementOf } from './pep508.ts';
import type { Reading, Table } from './reading.ts';
import { readRequirements } from './requirements.ts';

const OPENING = '# /// script';
/** A header stands near the top, and the rest of a script may be of any size. */
const HEADER_WITHIN = 65_536;
const INSTALLED = /(^|\/)(node_modules|site-packages)\//;

const tableOf = (value: unknown): Table => (isMap(value) ? value : {});

function listed(dependencies: unknown, where: string, reading: Reading): Requirement[] {
  if (dependencies === undefined) return [];
  if (Array.isArray(dependencies) && dependencies.every((entry) => typeof entry === 'string'))
    return dependencies.flatMap((entry) => requirementOf(entry, where, reading) ?? []);
  return reading.warn(`${where} is not read: "dependencies" must be a list of strings.`) ?? [];
}

function readPyproject(reading: Reading, path: string): Requirement[] {
  const { project, tool } = reading.toml(path, reading.text(path, 'TOML')) ?? {};
  const { dependencies } = tableOf(project);
  const ofPoetry = Object.keys(tableOf(tableOf(tableOf(tool).poetry).dependencies));
  if (dependencies === undefined && ofPoetry.some((name) => name !== 'python'))
    reading.warn(`${path}: Poetry's table is not read. List the packages in [project] or in requirements.txt.`);
  return listed(dependencies, path, reading);
}

function isPython(path: string, bytes: Buffer): boolean {
  if (/\.[^/.]*$/.test(path)) return /\.py$/i.test(path);
  return /^#!.*\b(python[\d.]*|uv)\b/.test(bytes.toString('latin1', 0, 128));
}

/** Undefined if the file is not a Python script with a header. */
function readHeader(reading: Reading, path: string): Requirement[] | undefined {
  const head = reading.files.get(path)?.bytes.subarray(0, HEADER_WITHIN);
  if (!head || !isPython(path, head) || !head.includes(OPENING)) return undefined;
  const where = `The header of ${path}`;
  const lines = reading.text(where, 'script header', head)?.split(/\r\n?|\n/) ?? [];
  const start = lines.findIndex((line) => line.trimEnd() === OPENING);
  if (start < 0) return undefined;
  const after = lines.findIndex((line, index) => index > start && !/^#( |$)/.test(line));
  const comments = lines.slice(start + 1, after < 0 ? undefined : after);
  const end = comments.findIndex((line) => line.trimEnd() === '# ///');
  if (end < 0) return reading.warn(`${where} is not read: no "# ///" line closes its run of comments.`) ?? [];
  const content = comments.slice(0, end).map((line) => line.slice(2));
  // Blank lines keep the parser's line numbers those of the script.
  const text = reading.text(where, 'TOML', Buffer.from('\n'.repeat(start + 1) + content.join('\n')));
  return listed(reading.toml(where, text)?.dependencies, where, reading);
}

export function pythonRequirementsFor(reading: Reading, script: string | undefined): Requirement[] {
  const folders = [...new Set(['', 'scripts/', script?.slice(0, script.lastIndexOf('/') + 1) ?? ''])];
  const named = (name: string) => folders.flatMap((folder) => reading.find(folder, name) ?? []);
  // Any script may start any other, unless its own header says what it needs.
  const ofAllScripts = () =>
    [...reading.files.keys()].flatMap((path) => (INSTALLED.test(path) ? [] : (readHeader(reading, path) ?? [])));
  return [
    ...readRequirements(reading, named('requirements.txt')),
    ...named('pyproject.toml').flatMap((path) => readPyproject(reading, path)),
    ...((script === undefined ? undefined : readHeader(reading, script)) ?? ofAllScripts()),
  ];
}
