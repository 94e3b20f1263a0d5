/** The syntax of Python's requirements, requirements files and script headers. Sandboxes bundle this file too. */

export interface Requirement {
  /** Normalized, as a package index compares names. */
  name: string;
  extras: string[];
  /** Such as `>=1,<2`. It is empty if any version will do. */
  versions: string;
  marker: string | undefined;
  /** Rebuilt from the parsed parts, so that nothing else can reach an installer. */
  line: string;
  isHashed: boolean;
}

export const HEADER_START = '# /// script';
const MAX_SPEC_LENGTH = 1000;
/** A name, extras, versions and a marker. It keeps out all that could name another source, and uv checks the rest. */
const PARTS =
  /^([a-z\d][\w.-]*) ?(?:\[([\w., -]*)\])? ?\(?([<>=!~][\w.!+*<>=~, -]*)?\)? ?(?:; ?([\w .,+*!'"()<>=~-]*[\w'")]))?$/i;
const HASH = /^--hash[= ](sha(?:256|384|512):[a-f\d]+)$/i;
/** pip treats a name with one of these endings as a file path, even if it has no slash. */
const ARCHIVE = /\.(whl|zip|tar|tgz|tbz|txz|tlz|tar\.(gz|bz2|xz|lz|lzma))$/i;

export const normalizeName = (name: string): string => name.toLowerCase().replace(/[._-]+/g, '-');

/** Parses a requirement (PEP 508) for a package of the registry. */
export function tryParseRequirement(text: string): Requirement | { problem: string } {
  // As pip does, take the first word that starts with a dash, even within quotes, as the start of the options.
  const [spec = '', ...options] = text
    .trim()
    .replace(/\s+/g, ' ')
    .split(/ (?=-)/);
  if (spec.startsWith('-')) return { problem: 'a list of dependencies may not set options for pip' };
  if (spec.length > MAX_SPEC_LENGTH) return { problem: 'it is too long' };
  const [, name = '', ...rest] = PARTS.exec(spec) ?? [];
  const [extras = [], clauses = []] = rest.map((list = '') => list.replaceAll(' ', '').split(',').filter(Boolean));
  if (/^\.|^[^;]*[/\\@:]/.test(spec) || [name, ...clauses].some((part) => ARCHIVE.test(part)))
    return { problem: 'only packages of the registry are installed, not a path, a URL or a repository' };
  if (!name) return { problem: 'it is not a requirement such as "name>=1.2"' };
  const hashes = options.map((option) => HASH.exec(option)?.[1]?.toLowerCase());
  if (hashes.includes(undefined)) return { problem: 'the only option that a requirement may have is --hash=sha256:…' };
  const [versions, marker] = [clauses.join(','), rest[2]];
  const wanted = `${name}${extras.length > 0 ? `[${extras}]` : ''}${versions}${marker ? `; ${marker}` : ''}`;
  const line = [wanted, ...hashes].join(' --hash=');
  return { name: normalizeName(name), extras, versions, marker, line, isHashed: hashes.length > 0 };
}

/** Yields the statements of a requirements file, without comments and with continuation lines joined. */
export function* splitStatements(text: string): Generator<{ number: number; statement: string }> {
  let parts: string[] = [];
  for (const [index, line] of [...text.split(/\r\n?|\n/), ''].entries()) {
    const comment = line.search(/(?:^|\s)#/);
    const code = (comment < 0 ? line : line.slice(0, comment)).trimEnd();
    const isContinued = code.endsWith('\\');
    parts.push(isContinued ? code.slice(0, -1) : code);
    if (isContinued) continue;
    const statement = parts.join('').trim();
    if (statement) yield { number: index + 2 - parts.length, statement };
    parts = [];
  }
}

/**
 * Returns the TOML of a script's header (PEP 723), after as many blank lines as keep the script's line numbers. It is
 * undefined if nothing closes the header.
 */
export function findScriptHeader(script: string): { toml: string | undefined } | undefined {
  const lines = script.split(/\r\n?|\n/);
  const start = lines.findIndex((line) => line.trimEnd() === HEADER_START);
  if (start < 0) return undefined;
  const after = lines.findIndex((line, index) => index > start && !/^#( |$)/.test(line));
  const comments = lines.slice(start + 1, after < 0 ? undefined : after);
  const end = comments.findIndex((line) => line.trimEnd() === '# ///');
  if (end < 0) return { toml: undefined };
  const content = comments.slice(0, end).map((line) => line.slice(2));
  return { toml: '\n'.repeat(start + 1) + content.join('\n') };
}
