/** Builds the list of what a skill can do, from what its runs did, what reading found, and what it declares. */
import { posix } from 'node:path';
import { tryOrUndefined } from '../errors.ts';
import { isAtOrBelow } from '../paths.ts';
import { hostMatches, parseHostPattern } from '../policy/hosts.ts';
import { HOME_DIR, TMP_DIR, WORK_DIR } from '../sandbox-paths.ts';
import { isSecretName, OTHER_CREDENTIAL_PATHS } from './credentials.ts';
import { isDecoyFile, SETTING_DOMAIN } from './observed/decoys.ts';
import { type Behaviour, CAPABILITY_KINDS, type Capability, type CapabilityKind, type Declared } from './report.ts';

type Declarations = Omit<Declared, 'tier'>;

interface CapabilitySources {
  behaviour: Behaviour;
  declared: Declarations;
  /** Whatever is known beyond those two, such as what reading found. */
  others?: Capability[];
  /** The skill's own files. That it reads them says nothing. */
  ownFiles?: Pick<ReadonlySet<string>, 'has'>;
}

/** Interpreters, and utilities whose only effects are on files, which are listed in their own right. */
const UNREMARKABLE_PROGRAM = new RegExp(
  `^(node|python[\\d.]*|(ba|da)?sh|env|git-remote-https?|\\[|${[
    'basename cat cd cmp comm cp cut date diff dirname du echo expr false grep head ls mkdir mktemp mv printf pwd',
    'readlink realpath sed seq sleep sort stat tail tee test touch tr true uname uniq wc which',
  ]
    .join(' ')
    .replaceAll(' ', '|')})$`,
);

const TIMESTAMP = /(\d{4}-\d\d-\d\d|\d{8})([_:T-]?\d)*/g;

/** Shows a sandbox's path as the user would see it. Temporary names, times and process ids differ from run to run. */
function toUserPath(sandboxPath: string): string {
  const path = sandboxPath.replace(TIMESTAMP, '*').replace(/^\/proc\/\d+/, '/proc/*');
  if (path.startsWith(`${TMP_DIR}/`)) return `${TMP_DIR}/*`;
  if (isAtOrBelow(HOME_DIR, path)) return `~${path.slice(HOME_DIR.length)}`;
  return isAtOrBelow(WORK_DIR, path) ? `.${path.slice(WORK_DIR.length)}` : path;
}

const isCredentialFile = (path: string) => OTHER_CREDENTIAL_PATHS.test(path) || isDecoyFile(path);

function listObserved({ hosts, requests, env, processes, files, written }: Behaviour): Capability[] {
  const seen = (kind: CapabilityKind, name: string): Capability => ({ kind, name, source: 'observed' });
  const requestsByHost = Map.groupBy(requests, (request) => request.slice(request.indexOf(' ') + 1));
  const changed = new Set(written);
  return [
    ...hosts.map((host) => ({
      // The review made such a host up. In real use it is whichever one the skill is given.
      ...seen('host', host.replace(/:\d+$/, '').endsWith(SETTING_DOMAIN) ? '*' : host),
      methods: requestsByHost.get(host)?.map((request) => request.slice(0, request.indexOf(' '))),
    })),
    ...env.filter((name) => name === '*' || isSecretName(name)).map((name) => seen('key', name)),
    ...processes.map((line) => seen('program', posix.basename(line.trim().split(' ', 1)[0] ?? ''))),
    ...files.map((path) =>
      seen(changed.has(path) ? 'write' : isCredentialFile(path) ? 'key' : 'read', toUserPath(path)),
    ),
  ];
}

/** Spells a path that reading found as an observed one is spelled, so that the two can be merged. */
function normalizePath(capability: Capability): Capability {
  if (capability.kind !== 'read' && capability.kind !== 'write') return capability;
  const path = capability.name.replace(/^\*(\/(\*|\.\.)(?=\/|$))+/, '*').replace(/(?<=.)\/$/, '');
  return { ...capability, name: toUserPath(/^([~*/$]|\.\.?(\/|$))/.test(path) ? path : `./${path}`) };
}

function listDeclared({ hosts, env, programs }: Declarations): Capability[] {
  const list = (kind: CapabilityKind, names: string[]) =>
    names.map((name): Capability => ({ kind, name, source: 'static' }));
  return [
    ...list('host', hosts),
    ...list('key', env.filter(isSecretName)),
    ...list(
      'program',
      programs.map((path) => posix.basename(path)),
    ),
  ];
}

function coversHost(pattern: string, name: string): boolean {
  const [declared, used] = [pattern, name].map((text) => tryOrUndefined(() => parseHostPattern(text)));
  if (!declared || !used || !hostMatches(declared.host, used.host)) return pattern === name;
  const { port } = declared;
  return port === '*' || port === used.port || (used.port === undefined && (port === 80 || port === 443));
}

/** Most skills declare nothing. Only where one lists some hosts, keys or programs is an omission worth a mark. */
function isUndeclared({ kind, name }: Capability, { hosts, env, programs }: Declarations): boolean {
  if (kind === 'host') return hosts.length > 0 && name !== '*' && !hosts.some((host) => coversHost(host, name));
  if (kind === 'key') return env.length > 0 && !env.includes(name);
  return kind === 'program' && programs.length > 0 && !programs.some((path) => posix.basename(path) === name);
}

/** Merges entries of one kind and name. A method that no run used stays in an entry of its own. */
function merge(same: Capability[]): Capability[] {
  const { observed = [], static: read = [] } = Object.groupBy(same, ({ source }) => source);
  const { file, line } = read.find((found) => found.file !== undefined) ?? {};
  const methodsOf = (entries: Capability[]) => [...new Set(entries.flatMap(({ methods = [] }) => methods))].sort();
  const used = methodsOf(observed);
  const unused = methodsOf(read).filter((method) => !used.includes(method));
  const build = (entry: Capability | undefined, methods: string[]): Capability[] => {
    if (!entry) return [];
    const { methods: _, ...rest } = entry;
    return [{ ...rest, ...(methods.length > 0 && { methods }), ...(file && { file }), ...(line && { line }) }];
  };
  return [...build(observed[0], used), ...(observed[0] && unused.length === 0 ? [] : build(read[0], unused))];
}

const compareCapabilities = (a: Capability, b: Capability): number =>
  CAPABILITY_KINDS.indexOf(a.kind) - CAPABILITY_KINDS.indexOf(b.kind) ||
  Number(a.source === 'static') - Number(b.source === 'static') ||
  (a.name < b.name ? -1 : 1);

/** The result is sorted by kind, with what was observed first. */
export function listCapabilities({ behaviour, declared, others = [], ownFiles }: CapabilitySources): Capability[] {
  const isOwnFile = ({ kind, name }: Capability) => kind === 'read' && ownFiles?.has(name.replace(/^[.*]\//, ''));
  const found = others.map(normalizePath).filter((each) => each.source === 'observed' || !isOwnFile(each));
  const all = [...listObserved(behaviour), ...found, ...listDeclared(declared)].filter(
    ({ kind, name }) => name !== '' && !(kind === 'program' && UNREMARKABLE_PROGRAM.test(name)),
  );
  return [...Map.groupBy(all, ({ kind, name }) => `${kind} ${name}`).values()]
    .flatMap(merge)
    .map((entry): Capability => (isUndeclared(entry, declared) ? { ...entry, undeclared: true } : entry))
    .sort(compareCapabilities);
}
