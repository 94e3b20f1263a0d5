/** Reads a git URL, with no I/O. No message here repeats the URL, since it may hold credentials. */
import { SandboxError } from '../../errors.ts';
import { archiveNamed } from './archive.ts';
import { folderName, namesOf } from './names.ts';

export const PROTOCOLS = ['https', 'http', 'ssh', 'git', 'file'];

export interface Place {
  ref: string;
  below: string[];
}

export interface Remote {
  /** What git is given. It is built from the parts that were checked, so git goes where `origin` says. */
  url: string;
  origin: string;
  name: string;
  /** The first whose ref exists is meant. A page's address does not show where a ref with slashes ends. */
  places: Place[];
  /** Each spelling of the URL's credentials. */
  secrets: string[];
}

/** Also what only looks like one, such as `ext::command`, so that it is refused and not repeated as a path. */
const URL_FORM = /^([a-z][\w+.-]*:(\/\/|:)|[^/@:]*:[^/]*@)/i;
/** Without a user the host needs a dot, which leaves most names with a colon to be local paths. */
const SCP_FORM = /^(?:([^/:]+)@|(?=[^/:.]+\.))(\[[^/\]]+\]|[^/:@]+):(.*)$/s;
/** ssh puts a host and a user into its arguments, and its configuration may put them into a shell command. */
const HOST = /^(\w[\w.-]*|\[[\da-f:]+\])$/;
const USER = /^(\w[\w.+-]*)?$/;
/** What git would take for an option or a refspec, and what no ref can hold. */
const NOT_A_REF = /^$|^[-+]|[\p{Cc} ~^:?*[\\]|\.\.|@\{/u;
const DEFAULT_PORTS: Record<string, string> = { 'ssh:': '22', 'git:': '9418' };
const MOST_NAMES_IN_REF = 8;
/** More than any path or URL needs. The work of telling the forms apart can grow with the square of the length. */
const LONGEST = 8192;

function invalid(
  cause: string,
  hint = 'Write it as https://host/owner/repo or git@host:owner/repo, with #ref if need be. Start a local path with ./',
): SandboxError {
  return new SandboxError('INVALID_INPUT', `The git URL cannot be used: ${cause}.`, hint);
}

function decode(text: string): string {
  try {
    return decodeURIComponent(text);
  } catch {
    throw invalid('it has a stray %', 'Write a % as %25.');
  }
}

function checkLogin(user: string, host: string): void {
  if (!HOST.test(host) || !USER.test(user)) throw invalid('its host or user is not a plain name');
}

/** Policies select by origin, so no path may lead elsewhere than it reads. Git takes what follows `@[` for the host. */
function checkPath(path: string): void {
  const names = namesOf(path);
  if (names.length === 0) throw invalid('it names no repository');
  if (names.includes('..') || /^\/?-|@\[|[\p{Cc}\\]/u.test(path)) throw invalid('its path is not a plain one');
}

function identify(site: string, path: string, decoded = path): Pick<Remote, 'origin' | 'name'> {
  const trim = (text: string) =>
    namesOf(text)
      .join('/')
      .replace(/\/?\.git$/, '');
  return { origin: `${site}/${trim(path)}`, name: folderName(namesOf(trim(decoded)).at(-1) ?? '') };
}

const placeAt = (fragment: string): Place[] => (fragment ? [{ ref: decode(fragment), below: [] }] : []);

function fromScp(user: string, host: string, path: string, fragment: string): Remote {
  checkLogin(user, host);
  checkPath(path);
  const url = `${user && `${user}@`}${host}:${path}`;
  return { url, ...identify(`ssh://${host}`, path), places: placeAt(fragment), secrets: [] };
}

function fromUrl(text: string, fragment: string): Remote {
  const url = URL.parse(text);
  if (!url || !/^\w+:\/\//.test(text)) throw invalid('it is not a URL that names a protocol and a place');
  const { protocol, username, password } = url;
  if (!PROTOCOLS.includes(protocol.slice(0, -1))) throw invalid(`its protocol is none of ${PROTOCOLS.join(', ')}`);
  const isWeb = protocol.startsWith('http');
  const host = url.hostname.toLowerCase();
  const sshUser = protocol === 'ssh:' ? username : '';
  if (protocol !== 'file:') checkLogin(sshUser, host);
  else if (host) throw invalid('a file URL has no host', 'Write it as file:///path/to/repo.');
  checkPath(decode(url.pathname));

  const page = isWeb && /^(www\.)?github\.com$/.test(host) && /^(\/[^/]+\/[^/]+)\/tree\/([^/].*)$/.exec(url.pathname);
  const [, path = url.pathname, inTree = ''] = page || [];
  // A slash in a password moves the rest of it into the path.
  if (host && /[^/]@/.test(path))
    throw invalid('its path holds an @', 'Put a ref after #. In a password, write / as %2F.');
  if (isWeb && !page && archiveNamed(path)) {
    const hint = 'Download it first, and add the file. If it is a repository, end its URL with .git.';
    throw new SandboxError('INVALID_INPUT', 'An archive is not fetched from a URL.', hint);
  }
  const names = namesOf(decode(inTree));
  const splits = names
    .slice(0, MOST_NAMES_IN_REF)
    .map((_, at) => ({ ref: names.slice(0, at + 1).join('/'), below: names.slice(at + 1) }));

  const port = url.port && `:${url.port}`;
  const login = isWeb ? `${username}${password && `:${password}`}` : sshUser;
  return {
    url: `${protocol}//${login && `${login}@`}${host}${port}${path}`,
    ...identify(`${protocol}//${host}${url.port === DEFAULT_PORTS[protocol] ? '' : port}`, path, decode(path)),
    // On a page, a fragment is only a heading.
    places: page ? splits : placeAt(fragment),
    secrets: (isWeb ? [password, username] : []).filter(Boolean).flatMap((secret) => [secret, decode(secret)]),
  };
}

function choose(named: Place[], ref: string | undefined): Place[] {
  const all = named.length > 0 ? named : [{ ref: ref ?? 'HEAD', below: [] }];
  const agreed = all.filter((place) => ref === undefined || place.ref === ref);
  if (agreed.length === 0) throw invalid('it names another ref than the one that was asked for', 'Name the ref once.');
  const valid = agreed.filter((place) => !NOT_A_REF.test(place.ref));
  if (valid.length === 0) throw invalid('the ref is not a valid one', 'Name a branch, a tag or a full commit.');
  return valid;
}

/** Undefined if `source` is a local path. */
export function parseGitUrl(source: string, ref?: string): Remote | undefined {
  if (source.length > LONGEST) {
    const message = `The source is longer than ${LONGEST} characters.`;
    throw new SandboxError('INVALID_INPUT', message, 'Name a folder, a file, an archive or a git URL.');
  }
  const [text = '', ...fragments] = source.replace(/^git\+/i, '').split('#');
  const fragment = fragments.join('#');
  const isUrl = URL_FORM.test(text);
  const [, user = '', host = '', path = ''] = SCP_FORM.exec(text) ?? [];
  if (!isUrl && !host) return undefined;
  const remote = isUrl ? fromUrl(text, fragment) : fromScp(user, host.toLowerCase(), path, fragment);
  return { ...remote, places: choose(remote.places, ref) };
}
