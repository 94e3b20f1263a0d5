/** Parses and validates a git URL. No error message quotes the URL, because it may contain credentials. */
import { invalidInput, type SandboxError } from '../../errors.ts';
import { detectArchive } from './archive.ts';
import { splitPath, toSafeDirName } from './names.ts';

export const PROTOCOLS = ['https', 'http', 'ssh', 'git', 'file'];

export interface RefCandidate {
  ref: string;
  subfolderParts: string[];
}

export interface GitRemote {
  /** The URL to pass to git. It is rebuilt from the validated parts, so that git contacts what `origin` names. */
  url: string;
  origin: string;
  name: string;
  /** Tried in order. In a GitHub `/tree/a/b` URL, the ref may be `a` (with the subfolder `b`) or `a/b`. */
  candidates: RefCandidate[];
  /** The URL's credentials, both encoded and decoded, to redact from git's output. */
  secrets: string[];
}

/** Also matches lookalikes such as `ext::command`, so that they are rejected instead of being echoed as a path. */
const URL_FORM = /^([a-z][\w+.-]*:(\/\/|:)|[^/@:]*:[^/]*@)/i;
/** `user@host:path`. Without a user, the host must contain a dot, so that most names with a colon stay local paths. */
const SCP_FORM = /^(?:([^/:]+)@|(?=[^/:.]+\.))(\[[^/\]]+\]|[^/:@]+):(.*)$/s;
/** The host and user become arguments of ssh, whose configuration may insert them into a shell command. */
const PLAIN_HOST = /^(\w[\w.-]*|\[[\da-f:]+\])$/;
const PLAIN_USER = /^(\w[\w.+-]*)?$/;
/** Matches text that git would read as an option or a refspec, and characters that are invalid in a ref. */
const INVALID_REF = /^$|^[-+]|[\p{Cc} ~^:?*[\\]|\.\.|@\{/u;
const DEFAULT_PORTS: Record<string, string> = { 'ssh:': '22', 'git:': '9418' };
const MAX_REF_SEGMENTS = 8;
/** Bounds the time of the patterns above, which can be quadratic in the length of the source. */
const MAX_SOURCE_LENGTH = 8192;

function invalidUrlError(
  cause: string,
  hint = 'Write it as https://host/owner/repo or git@host:owner/repo, with #ref if need be. Start a local path with ./',
): SandboxError {
  return invalidInput(`The git URL cannot be used: ${cause}.`, hint);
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

/** Policies match on the origin, so reject paths that lead elsewhere. Git reads what follows `@[` as the host. */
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
  if (!url || !/^\w+:\/\//.test(text)) throw invalidUrlError('it is not a URL with a protocol and a host or path');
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
  // An unescaped slash in a password moves the rest of the password into the path.
  if (host && /[^/]@/.test(path))
    throw invalidUrlError('its path contains an @', 'Put a ref after #. In a password, write / as %2F.');
  if (isWeb && !treePage && detectArchive(path)) {
    const hint = 'Download it first, and name the file. If it is a repository, end its URL with .git.';
    throw invalidInput('An archive is not fetched from a URL.', hint);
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
    // In the URL of a GitHub page, the fragment names a heading and not a ref.
    candidates: treePage ? splits : fragmentToCandidates(fragment),
    secrets: (isWeb ? [password, username] : []).filter(Boolean).flatMap((secret) => [secret, decode(secret)]),
  };
}

function selectCandidates(fromUrl: RefCandidate[], ref: string | undefined): RefCandidate[] {
  const all = fromUrl.length > 0 ? fromUrl : [{ ref: ref ?? 'HEAD', subfolderParts: [] }];
  const matching = all.filter((candidate) => ref === undefined || candidate.ref === ref);
  if (matching.length === 0) throw invalidUrlError('it names another ref than --ref does', 'Name the ref once.');
  const valid = matching.filter((candidate) => !INVALID_REF.test(candidate.ref));
  if (valid.length === 0) throw invalidUrlError('the ref is not a valid one', 'Name a branch, a tag or a full commit.');
  return valid;
}

/** Returns undefined if `source` is a local path. */
export function parseGitUrl(source: string, ref?: string): GitRemote | undefined {
  if (source.length > MAX_SOURCE_LENGTH) {
    const message = `The source is longer than ${MAX_SOURCE_LENGTH} characters.`;
    throw invalidInput(message, 'Name a folder, a file, an archive or a git URL.');
  }
  const [text = '', ...fragments] = source.replace(/^git\+/i, '').split('#');
  const fragment = fragments.join('#');
  const isUrl = URL_FORM.test(text);
  const [, user = '', host = '', path = ''] = SCP_FORM.exec(text) ?? [];
  if (!isUrl && !host) return undefined;
  const remote = isUrl ? parseUrlForm(text, fragment) : parseScpForm(user, host.toLowerCase(), path, fragment);
  return { ...remote, candidates: selectCandidates(remote.candidates, ref) };
}
