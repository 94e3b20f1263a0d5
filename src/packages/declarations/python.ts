/** Reads the Python packages that a skill declares in requirements files, pyproject.toml and PEP 723 headers. */
import { isMap } from '../../skill/manifest-parser.ts';
import { findScriptHeader, HEADER_START, type Requirement } from './python-syntax.ts';
import type { DeclarationReader, Table } from './reader.ts';
import { parseRequirement, readRequirements } from './requirements.ts';

/** Only the start of a script is searched, because a script may be of any size. */
const MAX_HEADER_BYTES = 65_536;
const VENDORED_PATH = /(^|\/)(node_modules|site-packages)\//;

const toTable = (value: unknown): Table => (isMap(value) ? value : {});

/** Reads a header, or pyproject.toml's `[project]` table. */
function parseProject(project: unknown, source: string, reader: DeclarationReader): Requirement[] {
  const { dependencies, 'requires-python': versions } = toTable(project);
  if (typeof versions === 'string' && versions.length < 100) reader.requiresPython.add(versions);
  if (dependencies === undefined) return [];
  if (Array.isArray(dependencies) && dependencies.every((entry) => typeof entry === 'string'))
    return dependencies.flatMap((entry) => parseRequirement(entry, source, reader) ?? []);
  return reader.warn(`${source} is not read: "dependencies" must be a list of strings.`) ?? [];
}

function readPyproject(reader: DeclarationReader, path: string): Requirement[] {
  const { project, tool } = reader.parseToml(path, reader.readText(path, 'TOML')) ?? {};
  const poetryPackages = Object.keys(toTable(toTable(toTable(tool).poetry).dependencies));
  if (!toTable(project).dependencies && poetryPackages.some((name) => name !== 'python'))
    reader.warn(`${path}: Poetry's table is not read. List the packages in [project] or in requirements.txt.`);
  return parseProject(project, path, reader);
}

function isPython(path: string, bytes: Buffer): boolean {
  if (/\.[^/.]*$/.test(path)) return /\.py$/i.test(path);
  return /^#!.*\b(python[\d.]*|uv)\b/.test(bytes.toString('latin1', 0, 128));
}

/** Returns undefined if the file is not a Python script with a header. */
function readHeader(reader: DeclarationReader, path: string): Requirement[] | undefined {
  const head = reader.files.get(path)?.bytes.subarray(0, MAX_HEADER_BYTES);
  if (!head || !isPython(path, head) || !head.includes(HEADER_START)) return undefined;
  const source = `The header of ${path}`;
  const header = findScriptHeader(reader.readText(source, 'script header', head) ?? '');
  if (!header) return undefined;
  if (header.toml === undefined)
    return reader.warn(`${source} is not read: no "# ///" line closes its run of comments.`) ?? [];
  const text = reader.readText(source, 'TOML', Buffer.from(header.toml));
  return parseProject(reader.parseToml(source, text), source, reader);
}

export function readPythonRequirements(reader: DeclarationReader, script: string | undefined): Requirement[] {
  const dirs = [...new Set(['', 'scripts/', script?.slice(0, script.lastIndexOf('/') + 1) ?? ''])];
  const findAll = (name: string) => dirs.flatMap((dir) => reader.find(dir, name) ?? []);
  // A script may start any other, so it gets the packages of all headers unless it has a header of its own.
  const readAllHeaders = () =>
    [...reader.files.keys()].flatMap((path) => (VENDORED_PATH.test(path) ? [] : (readHeader(reader, path) ?? [])));
  return [
    ...readRequirements(reader, findAll('requirements.txt')).requirements,
    ...findAll('pyproject.toml').flatMap((path) => readPyproject(reader, path)),
    ...((script === undefined ? undefined : readHeader(reader, script)) ?? readAllHeaders()),
  ];
}
