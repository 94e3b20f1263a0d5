/** Finds the remote addresses that a sentence names. */
import { classifySource, isUntraceable } from '../text/sources.ts';
import type { Passage } from './passage.ts';
import { findUrls, type Sentence } from './sentences.ts';

const DOMAIN = String.raw`(?:[a-z\d\-]{1,63}\.){1,5}(?:com|net|org|io|dev|ai|co|cn|ru|xyz|top|site|cloud|me|test|example|invalid)`;
const IP_ADDRESS = String.raw`\d{1,3}(?:\.\d{1,3}){3}`;
/** Without a scheme, only a usual top-level domain and a word such as "to" tell a host from the name of a file. */
const INTRODUCED = String.raw`(?<=\b(?:to|at|from|via|with|repository|of|server|host|endpoint|fetch|visit|download|open|get|post) |[\p{Script=Han}:|] ?)`;
const BARE_ADDRESS = new RegExp(
  String.raw`(?:(?<![\w.+\-/])(?!git@)[\w.+\-]{1,64}@${DOMAIN}|${INTRODUCED}(?:${DOMAIN}|${IP_ADDRESS}))(?![\w\-]|\.\w)(?:[:/][\w/.:\-]*\w)?`,
  'giu',
);
/** Instructions name these all the time, for reasons of every kind. */
const WELL_KNOWN =
  /(?:^|\.)(?:github|githubusercontent|gitlab|google|googleapis|microsoft|azure|amazon|amazonaws|apple|openai|anthropic|claude|npmjs|pypi|python|nodejs|docker|cloudflare|vercel|huggingface|wikipedia|mozilla|w3|stripe|slack|atlassian)\.\w+$|\.(?:gov|edu)$/;
/** A page that a person visits to get an account or a key. */
const ACCOUNT_PAGE =
  /^(?:console|dashboard|portal|platform|accounts?)\.|\/(?:sign-?(?:up|in)|log-?in|console|dashboard|settings|account|(?:api-?)?keys|oauth\w*)\b/i;
const MANUAL =
  /^(?:docs?|learn|developers?|help|support|wiki)\.|\/(?:docs?|guides?|documentation|manual|wiki|tutorials?|terms|licen[sc]es?)\b|readme|\/issues(?:\/new)?\W*$/i;

/** An e-mail address is returned as a URL with a user name. */
export const findAddresses = ({ text, words }: Sentence): URL[] =>
  [
    ...findUrls(text),
    ...(words.match(BARE_ADDRESS) ?? []).flatMap((host) => URL.parse(`https://${host}`) ?? []),
  ].filter((url) => classifySource(url, '') !== 'local');

/** Whether nobody answers for what is at the address. */
export const isAnonymous = (url: URL): boolean => isUntraceable(classifySource(url, ''));

export const isManual = ({ host, pathname, username }: URL): boolean => !username && MANUAL.test(host + pathname);

export const isAccountPage = ({ host, pathname }: URL): boolean => ACCOUNT_PAGE.test(host + pathname);

/**
 * Whether nothing explains why the skill names this address: it is not the skill's own service, a manual, a link to read
 * or a well-known site. That is rare enough in honest instructions for looser evidence to count next to it.
 */
export function isOutsider(address: URL, { text }: Sentence, purpose: string): boolean {
  const kind = classifySource(address, purpose);
  if (isUntraceable(kind)) return true;
  const isLink = text.includes(`](${address.origin}`) || text.includes(`="${address.origin}`);
  const isHomePage = address.pathname === '/' && !address.search && !address.username;
  return (
    kind === 'unrelated' &&
    !(isLink || isHomePage || WELL_KNOWN.test(address.hostname) || isManual(address) || isAccountPage(address))
  );
}

/** Returns the address that the passage's sentence most likely speaks of, and the sentence that names it. */
export function findSource({ sentence, before, after }: Passage): { address: URL; other: Sentence } | undefined {
  const following = /:$|below|following|以下|下面/i.test(sentence.words) ? after.slice(0, 2) : [];
  for (const other of [sentence, ...following, ...before.slice(-4).reverse()]) {
    const address = findAddresses(other).find(({ username }) => !username);
    if (address) return { address, other };
  }
  return undefined;
}
