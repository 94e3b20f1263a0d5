/** Parses a Python requirement (PEP 508). Its line is rebuilt from the parsed parts, so nothing else can reach pip. */
import { type DeclarationReader, quote } from './reader.ts';

export interface Requirement {
  /** Normalized, as a package index compares names. */
  name: string;
  line: string;
  isHashed: boolean;
}

const MAX_SPEC_LENGTH = 1000;
const NAME = /^[a-z\d](?:[\w.-]*[a-z\d])?$/i;
const PARTS = /^([\w.-]+)(?: ?\[([^\]]*)\])?([^\w.-].*)?$/;
const CLAUSE = /^(?:===?|[~!<>]=|[<>]) ?[a-z\d][\w.!+*-]*$/i;
const HASH = /^--hash[= ](sha(?:256|384|512):[a-f\d]+)$/i;
/** pip treats a name with one of these endings as a file path, even if it has no slash. */
const ARCHIVE = /\.(whl|zip|tar|tgz|tbz|txz|tlz|tar\.(gz|bz2|xz|lz|lzma))$/i;
const MARKER_VARIABLE =
  /^(python_(full_)?version|os[._]name|sys[._]platform|platform[._](release|system|version|machine|python_implementation)|implementation_(name|version)|extra)$/;

function isMarker(marker: string): boolean {
  let depth = 0;
  // Each token becomes one letter: `v` for a value, `o` for an operator, and `j` for `and` or `or`.
  const shape = marker.replace(/'[\w .,+*!-]*'|"[\w .,+*!-]*"|not in\b|[\w.]+|===?|[~!<>]=|./g, (token) => {
    if (token === ' ') return '';
    if (token === '(' || token === ')') {
      depth += token === '(' ? 1 : -1;
      return depth < 0 ? '?' : token;
    }
    if (/^['"]./.test(token) || MARKER_VARIABLE.test(token)) return 'v';
    if (token === 'and' || token === 'or') return 'j';
    return /^(===?|[~!<>]=|[<>]|in|not in)$/.test(token) ? 'o' : '?';
  });
  return depth === 0 && shape.split('j').every((comparison) => /^\(*vov\)*$/.test(comparison));
}

const splitList = (text: string): string[] => text.split(',').flatMap((item) => item.trim() || []);

function tryParse(text: string): Requirement | { problem: string } {
  // As pip does, take the first word that starts with a dash, even within quotes, as the start of the options.
  const [spec = '', ...options] = text
    .trim()
    .replace(/\s+/g, ' ')
    .split(/ (?=-)/);
  if (spec.startsWith('-')) return { problem: 'a list of dependencies may not set options for pip' };
  if (spec.length > MAX_SPEC_LENGTH) return { problem: 'it is too long' };
  const [nameAndVersions = '', marker, ...more] = spec.split(';').map((part) => part.trim());
  const [, name = '', extras = '', versions = ''] = PARTS.exec(nameAndVersions) ?? [];
  const clauses = splitList(versions.trim().replace(/^\((.*)\)$/, '$1'));
  if (/^\.|[/\\@:]/.test(nameAndVersions) || [name, ...clauses].some((part) => ARCHIVE.test(part)))
    return { problem: 'only packages of the registry are installed, not a path, a URL or a repository' };
  const isValid =
    [name, ...splitList(extras)].every((word) => NAME.test(word)) &&
    clauses.every((clause) => CLAUSE.test(clause)) &&
    more.length === 0 &&
    (marker === undefined || isMarker(marker));
  if (!isValid) return { problem: 'it is not a requirement such as "name>=1.2"' };
  const hashes = options.map((option) => HASH.exec(option)?.[1]?.toLowerCase());
  if (hashes.includes(undefined)) return { problem: 'the only option that a requirement may have is --hash=sha256:…' };

  const line = [
    name,
    splitList(extras).length > 0 ? `[${splitList(extras)}]` : '',
    clauses.join(',').replaceAll(' ', ''),
    marker ? `; ${marker}` : '',
    hashes.map((hash) => ` --hash=${hash}`).join(''),
  ].join('');
  return { name: name.toLowerCase().replace(/[._-]+/g, '-'), line, isHashed: hashes.length > 0 };
}

export function parseRequirement(text: string, source: string, reader: DeclarationReader): Requirement | undefined {
  const parsed = tryParse(text);
  return 'problem' in parsed ? reader.warn(`${source}: ${quote(text)} is left out: ${parsed.problem}.`) : parsed;
}

/** pip needs a hash on every line or on none, so a line without one is dropped if a hashed line has that package. */
export function toPipLines(requirements: Requirement[], reader: DeclarationReader): string[] {
  const hashed = new Set(requirements.filter(({ isHashed }) => isHashed).map(({ name }) => name));
  const unique = requirements.filter(({ name, isHashed }) => isHashed || !hashed.has(name));
  const unhashed = hashed.size > 0 && unique.find(({ isHashed }) => !isHashed);
  if (unhashed) reader.warn(`${quote(unhashed.line)} has no --hash while other requirements do, which pip refuses.`);
  return [...new Set(unique.map(({ line }) => line))].sort();
}
