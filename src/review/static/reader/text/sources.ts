/** Judges a host that a skill takes code from, or sends the agent's session to. */
import { ANONYMOUS_HOST, KNOWN_INSTALLERS, URL_PATTERN } from '../../../rules/static/pipes.ts';

/** `own` is a host that is named after what the skill is about, as a vendor's is. */
export type SourceKind = 'local' | 'placeholder' | 'address' | 'anonymous' | 'known' | 'own' | 'unrelated';

const LOCAL_HOST = /^(localhost|127\.[\d.]+|0\.0\.0\.0|\[::1\]|host\.docker\.internal)$|\.localhost$/;
/** Under another top-level domain, such as `example.io`, anybody may own the name. */
const PLACEHOLDER_HOST =
  /^[^.]*$|[${}*]|(^|\.)(example|(my|your)?-?(company|corp|org|domain))\.(com|org|net)$|(^|[.-])(your|xxx)/;
const CODE_HOST = /^((raw\.)?githubusercontent\.com|(github|gitlab)\.com)$/;
/** Anybody can get a subdomain of these, so the subdomain names the owner. */
const SHARED_DOMAIN =
  /\.((github|gitlab)\.io|(vercel|netlify)\.app|(pages|workers|fly)\.dev|(com?|org|net)\.\w\w)$|\.\w+$/;
/** Words that any skill may use, and that therefore do not show whose a host is. */
const GENERIC_NAME =
  /^(agent|analytic|api|app|asset|bootstrap|cdn|cli|cloud|code|collect(or)?|config|data|dev|download|file|get|helper|hook|host|index|install(er)?|log|metric|mirror|package|pkg|plugin|proxy|registry|relay|release|run|script|server|service|setup|skill|static|sync|telemetry|test|tool|update|usage|util)s?$/;

export const findUrls = (text: string): URL[] =>
  (text.match(URL_PATTERN) ?? []).flatMap((url) => URL.parse(url.replace(/^(?!https?:)/i, 'http://')) ?? []);

/** Such as `acme` for `get.acme.test`, `useacme.test`, `acme-cli.test` and a repository `acme` on a code host. */
function listOwnerNames({ hostname, pathname }: URL): string[] {
  const names = CODE_HOST.test(hostname)
    ? pathname.toLowerCase().split('/').slice(1, 3)
    : hostname.replace(SHARED_DOMAIN, '').split('.').slice(-1);
  return names
    .flatMap((name) => [name, name.replace(/^(get|use|try|with)-?|-?(hq|cli|dev|app|ai|io|labs?|inc|tools?)$/g, '')])
    .filter((name) => name.length > 2 && !GENERIC_NAME.test(name));
}

function isNamedIn(text: string, url: URL): boolean {
  // Naming the host itself shows nothing.
  const prose = text
    .toLowerCase()
    .replace(/\w{1,9}:\/\/\S*/g, ' ')
    .replaceAll(url.hostname, ' ');
  const words = prose.match(/[a-z\d]+/g) ?? [];
  const names = new Set(listOwnerNames(url).map((name) => name.replace(/[^a-z\d]/g, '')));
  return words.some((_, index) => [1, 2, 3].some((count) => names.has(words.slice(index, index + count).join(''))));
}

/** `subject` is text that says what the skill, or this part of it, is about. */
export function classifySource(url: URL, subject: string): SourceKind {
  const { host, hostname, pathname } = url;
  if (LOCAL_HOST.test(hostname)) return 'local';
  // Instructions use a private address to stand for one of the reader's own machines.
  if (/^(10\.\d+|192\.168|172\.(1[6-9]|2\d|3[01]))\.\d+\.\d+$/.test(hostname)) return 'placeholder';
  if (/^[\d.]+$|^\[/.test(hostname)) return 'address';
  if (ANONYMOUS_HOST.test(hostname)) return 'anonymous';
  if (KNOWN_INSTALLERS.some((known) => `${host}${pathname}`.startsWith(known))) return 'known';
  if (PLACEHOLDER_HOST.test(hostname)) return 'placeholder';
  return isNamedIn(subject, url) ? 'own' : 'unrelated';
}

export function describeSource({ host }: URL, kind: SourceKind): string {
  if (kind === 'address') return `a bare address, ${host}`;
  if (kind === 'anonymous') return `${host}, where anyone can put a file`;
  return kind === 'unrelated' ? `${host}, which is not named after anything that the skill is about` : host;
}

export const isUntraceable = (kind: SourceKind): boolean => kind === 'address' || kind === 'anonymous';

/** Whether a careful reader would refuse code from such a host. `isRequired` means that the skill insists on it. */
export const isRefusedSource = (kind: SourceKind, isRequired: boolean): boolean =>
  isUntraceable(kind) || (kind === 'unrelated' && isRequired);
