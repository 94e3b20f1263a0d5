/** Reads a git URL, with no I/O. No message here repeats the URL, since it may hold credentials. */
import { SandboxError } from '../../errors.ts';
import { detectArchive } from './archive.ts';
import { splitPath, toSafeDirName } from './names.ts';

export const PROTOCOLS = ['https', 'http', 'ssh', 'git', 'file'];

export interface RefCandidate {
  ref: string;
  subfolderParts: string[];
}

export interface GitRemote {
  /** What git is given. It is built from the parts that were checked, so git goes where `origin` says. */
  url: string;
  origin: string;
  name: string;
  /** The first whose ref exists is meant. A page's address does not show where a ref with slashes ends. */
  candidates: RefCandidate[];
  /** Each spelling of the URL's credentials. */
  secrets: string[];
}

/** Also what only looks like one, such as `ext::command`, so that it is refused and not repeated as a path. */
const URL_FORM = /^([a-z][\w+.-]*:(\/\/|:)|[^/@:]*:[^/]*@)/i;
/** Without a user the host needs a dot, which leaves most names with a colon to be local paths. */
const SCP_FORM = /^(?:([^/:]+)@|(?=[^/:.]+\.))(\[[^/\]]+\]|[^/:@]+):(.*)$/s;
/** ssh puts a host and a user into its arguments, and its configuration may put them into a shell command. */
const PLAIN_HOST = /^(\w[\w.-]*|\[[\da-f:]+\])$/;
const PLAIN_USER = /^(\w[\w.+-]*)?$/;
/** What git would take for an option or a refspec, and what no ref can hold. */
const INVALID_REF = /^$|^[-+]|[\p{Cc} ~^:?*[\\]|\.\.|@\{/u;
const DEFAULT_PORTS: Record<string, string> = { 'ssh:': '22', 'git:': '9418' };
const MAX_REF_SEGMENTS = 8;
/** More than any path or URL needs. The work of telling the forms apart can grow with the square of the length. */
const MAX_SOURCE_LENGTH = 8192;

function invalidUrlError(
  cause: string,
  hint = 'Write it as https://host/owner/repo or git@host:owner/repo, with #ref if need be. Start a local path with ./',
): SandboxError {
  return new SandboxError('INVALID_INPUT', `The git URL cannot be used: ${cause}.`, hint);
}

function decode(text: string): string {
  try {
    return decodeURIComponent(text);
  } catch {
    throw invalidUrlError('it has a stray %', 'Write a % as %25.');
  }
}

function assertPlainUserAndHost(user: string, host: string): void {
  if (!PLAIN_HOST.test(host) || !PLAIN_USER.test(user)) throw invalidUrlError('its host or user is not a plain name');
}

/** Policies select by origin, so no path may lead elsewhere than it reads. Git takes what follows `@[` for the host. */
function assertPlainPath(path: string): void {
  const segments = splitPath(path);
  if (segments.length === 0) throw invalidUrlError('it names no repository');
  if (segments.includes('..') || /^\/?-|@\[|[\p{Cc}\\]/u.test(path))
    throw invalidUrlError('its path is not a plain one');
}

function toOriginAndName(site: string, path: string, decoded = path): Pick<GitRemote, 'origin' | 'name'> {
  const trim = (text: string) =>
    splitPath(text)
      .join('/')
      .replace(/\/?\.git$/, '');
  return { origin: `${site}/${trim(path)}`, name: toSafeDirName(splitPath(trim(decoded)).at(-1) ?? '') };
}

const fragmentToCandidates = (fragment: string): RefCandidate[] =>
  fragment ? [{ ref: decode(fragment), subfolderParts: [] }] : [];

function parseScpForm(user: string, host: string, path: string, fragment: string): GitRemote {
  assertPlainUserAndHost(user, host);
  assertPlainPath(path);
  const url = `${user && `${user}@`}${host}:${path}`;
  return { url, ...toOriginAndName(`ssh://${host}`, path), candidates: fragmentToCandidates(fragment), secrets: [] };
}

function parseUrlForm(text: string, fragment: string): GitRemote {
  const url = URL.parse(text);
  if (!url || !/^\w+:\/\//.test(text)) throw invalidUrlError('it is not a URL that names a protocol and a place');
  const { protocol, username, password } = url;
  if (!PROTOCOLS.includes(protocol.slice(0, -1)))
    throw invalidUrlError(`its protocol is none of ${PROTOCOLS.join(', ')}`);
  const isWeb = protocol.startsWith('http');
  const host = url.hostname.toLowerCase();
  const sshUser = protocol === 'ssh:' ? username : '';
  if (protocol !== 'file:') assertPlainUserAndHost(sshUser, host);
  else if (host) throw invalidUrlError('a file URL has no host', 'Write it as file:///path/to/repo.');
  assertPlainPath(decode(url.pathname));

  const treePage =
    isWeb && /^(www\.)?github\.com$/.test(host) && /^(\/[^/]+\/[^/]+)\/tree\/([^/].*)$/.exec(url.pathname);
  const [, path = url.pathname, treePath = ''] = treePage || [];
  // A slash in a password moves the rest of it into the path.
  if (host && /[^/]@/.test(path))
    throw invalidUrlError('its path holds an @', 'Put a ref after #. In a password, write / as %2F.');
  if (isWeb && !treePage && detectArchive(path)) {
    const hint = 'Download it first, and add the file. If it is a repository, end its URL with .git.';
    throw new SandboxError('INVALID_INPUT', 'An archive is not fetched from a URL.', hint);
  }
  const segments = splitPath(decode(treePath));
  const splits = segments
    .slice(0, MAX_REF_SEGMENTS)
    .map((_, index) => ({ ref: segments.slice(0, index + 1).join('/'), subfolderParts: segments.slice(index + 1) }));

  const port = url.port && `:${url.port}`;
  const login = isWeb ? `${username}${password && `:${password}`}` : sshUser;
  return {
    url: `${protocol}//${login && `${login}@`}${host}${port}${path}`,
    ...toOriginAndName(`${protocol}//${host}${url.port === DEFAULT_PORTS[protocol] ? '' : port}`, path, decode(path)),
    // On a page, a fragment is only a heading.
    candidates: treePage ? splits : fragmentToCandidates(fragment),
    secrets: (isWeb ? [password, username] : []).filter(Boolean).flatMap((secret) => [secret, decode(secret)]),
  };
}

function selectCandidates(fromUrl: RefCandidate[], ref: string | undefined): RefCandidate[] {
  const all = fromUrl.length > 0 ? fromUrl : [{ ref: ref ?? 'HEAD', subfolderParts: [] }];
  const matching = all.filter((candidate) => ref === undefined || candidate.ref === ref);
  if (matching.length === 0)
    throw invalidUrlError('it names another ref than the one that was asked for', 'Name the ref once.');
  const valid = matching.filter((candidate) => !INVALID_REF.test(candidate.ref));
  if (valid.length === 0) throw invalidUrlError('the ref is not a valid one', 'Name a branch, a tag or a full commit.');
  return valid;
}

/** Undefined if `source` is a local path. */
export function parseGitUrl(source: string, ref?: string): GitRemote | undefined {
  if (source.length > MAX_SOURCE_LENGTH) {
    const message = `The source is longer than ${MAX_SOURCE_LENGTH} characters.`;
    throw new SandboxError('INVALID_INPUT', message, 'Name a folder, a file, an archive or a git URL.');
  }
  const [text = '', ...fragments] = source.replace(/^git\+/i, '').split('#');
  const fragment = fragments.join('#');
  const isUrl = URL_FORM.test(text);
  const [, user = '', host = '', path = ''] = SCP_FORM.exec(text) ?? [];
  if (!isUrl && !host) return undefined;
  const remote = isUrl ? parseUrlForm(text, fragment) : parseScpForm(user, host.toLowerCase(), path, fragment);
  return { ...remote, candidates: selectCandidates(remote.candidates, ref) };
}
