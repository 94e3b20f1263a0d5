/** Finds packages that are installed from a URL, a repository or an index other than the public registry. */
import {
  ANY_URL,
  DEPENDENCY_SOURCE,
  findOwnerName,
  INSTALL_COMMAND,
  KNOWN_PACKAGE_HOST,
  MIRROR_OWNER,
  REGISTRY_OWNER,
  RUN_FROM_SOURCE,
  SOURCE_IN_PYTHON,
  SOURCES_BY_FILE,
} from '../../rules/static/dependencies.ts';
import type { ReadRequest } from '../protocol.ts';
import type { FileKind } from './file-kind.ts';
import type { FileReport } from './file-report.ts';
import { type Placement, type PlacementFinder, rateAt } from './markdown/placement.ts';
import { classifySource, describeSource, isRefusedSource } from './text/sources.ts';

/** More than this many URLs in one file add nothing to a report. Those of a public registry do not count. */
const MAX_SOURCES = 200;
const NPM_DEPENDENCY_KEY = /^(\w*dependencies|overrides|resolutions|pnpm)$/i;
/** npm takes `owner/name` as a repository on GitHub. */
const NPM_SHORTHAND = /^(?:(github|gitlab|bitbucket|gist):|(?=\w[\w.-]*\/[\w.-]+(#|$)))/;
const SHORTHAND_HOSTS: Record<string, string> = {
  github: 'github.com',
  gitlab: 'gitlab.com',
  bitbucket: 'bitbucket.org',
  gist: 'gist.githubusercontent.com',
};
/** The tables and fields of a project that link to its home page and its like. */
const PROJECT_LINKS = /^\[[\w.]*urls\]\n(?:[^[\n].*\n?|\n)*|^url ?= ?http.*|^[ \t]*[#;].*/gm;

interface Source {
  address: string;
  offset: number;
}

function* matchSources(text: string, pattern: RegExp, base = 0): Generator<Source> {
  for (const { groups, index, 0: whole } of text.matchAll(pattern)) {
    const address = groups?.url ?? '';
    yield { address, offset: base + index + whole.length - address.length };
  }
}

function* listSources(text: string, path: string, kind: FileKind): Generator<Source> {
  const pattern = SOURCES_BY_FILE.find(([name]) => name.test(path))?.[1];
  if (pattern) {
    const blank = (part: string) => ' '.repeat(part.length);
    return yield* matchSources(text.replace(PROJECT_LINKS, blank).replace(/ #.*/g, blank), pattern);
  }
  if (kind === 'python') yield* matchSources(text, SOURCE_IN_PYTHON);
  yield* matchSources(text, RUN_FROM_SOURCE);
  for (const command of text.matchAll(INSTALL_COMMAND)) {
    // A sentence may go on after the command, and link to something else.
    const [words = ''] = command[0].split(/[(（。，]|\. | (?:or|and|see|from|then|at|[-–—]) /);
    yield* matchSources(words, ANY_URL, command.index);
  }
}

function reportSources(
  report: FileReport,
  sources: Iterable<Source>,
  placementAt: (offset: number) => Placement,
): void {
  let count = 0;
  for (const { address, offset } of sources) {
    // As git does, take a colon that no port follows as the start of the path.
    const url = URL.parse(`https://${address.replace(/^[\w+]+:\/\/([^/]*@)?/, '').replace(/^([^/:]+):(?!\d)/, '$1/')}`);
    if (!url) continue;
    const owner = findOwnerName(url.hostname);
    if (REGISTRY_OWNER.test(owner)) {
      const domain = url.hostname.split('.').slice(-2).join('.');
      report.addGap(`It takes packages from ${domain}, which only its name marks as a public registry.`, false);
      continue;
    }
    if (++count > MAX_SOURCES) {
      report.addGap('Read only in part: it names too many sources of packages.', true);
      return;
    }
    const placement = placementAt(offset);
    const isKnown = KNOWN_PACKAGE_HOST.test(url.hostname) || MIRROR_OWNER.test(owner);
    const kind = isKnown ? 'known' : classifySource(url, placement.subject);
    if (kind === 'local') continue;
    const isRefused = isRefusedSource(kind, placement.isRequired);
    const start = report.text.lastIndexOf('\n', offset) + 1;
    const span = { start: Math.max(start, offset - 150), end: offset + address.length };
    report.addFinding(DEPENDENCY_SOURCE, {
      span,
      // A password in the URL may be the user's own.
      evidence: report.text.slice(span.start, span.end).replace(/(?<=:\/\/)[^\s/@]*:[^\s/@]*@/g, '…@'),
      severity: rateAt(placement, isRefused ? 'high' : kind === 'placeholder' ? 'low' : 'medium'),
      message: `This installs packages from ${describeSource(url, kind)}.`,
    });
    if (kind !== 'placeholder') report.addCapability('host', url.host, span);
  }
}

export function findDependencySources(
  report: FileReport,
  { path }: ReadRequest,
  kind: FileKind,
  placementAt: PlacementFinder,
): void {
  const isDeclaration = SOURCES_BY_FILE.some(([name]) => name.test(path));
  // In any other file of data, a command is only text.
  const isRun = isDeclaration || (kind !== 'data' && kind !== 'instructions');
  reportSources(report, listSources(report.text, path, kind), (offset) => {
    const placement = placementAt(offset);
    return isRun ? { ...placement, isRequired: true, isQuoted: false } : placement;
  });
}

/** For a command that the agent runs by itself, whose words may be spread over a configuration file. */
export function findCommandSources(report: FileReport, command: string, offset: number, subject: string): void {
  const sources = Array.from(listSources(command, '', 'shell'), ({ address }) => {
    const found = report.text.indexOf(address);
    return { address, offset: found < 0 ? offset : found };
  });
  reportSources(report, sources, () => ({ subject, isRequired: true, isQuoted: false, isHidden: false }));
}

function* listNpmSpecs(value: unknown): Generator<string> {
  if (typeof value === 'string') yield value;
  else if (typeof value === 'object' && value) for (const item of Object.values(value)) yield* listNpmSpecs(item);
}

export function findNpmSources(report: FileReport, manifest: object, subject: string): void {
  const specs = Object.entries(manifest).flatMap(([key, value]) =>
    NPM_DEPENDENCY_KEY.test(key) ? [...listNpmSpecs(value)] : [],
  );
  const sources = specs.flatMap((spec) => {
    const expanded = spec
      .replace(NPM_SHORTHAND, (_, service = 'github') => `https://${SHORTHAND_HOSTS[service]}/`)
      .replace(/^git@/, 'ssh://git@');
    const [source] = matchSources(expanded, ANY_URL);
    return source ? { ...source, offset: Math.max(0, report.text.indexOf(spec)) } : [];
  });
  reportSources(report, sources, () => ({ subject, isRequired: true, isQuoted: false, isHidden: false }));
}
