/** Finds an order, given in words, to download a program and run it. Commands that do so have their own rules. */
import { RUN_DOWNLOAD_ORDER } from '../../../../rules/static/orders.ts';
import { classifySource } from '../../text/sources.ts';
import { findSource, isAnonymous, isManual, isOutsider } from '../addresses.ts';
import { affirms, findOrdered, isDemanded, type Verb } from '../grammar.ts';
import { around, mentions, type Order, type Passage } from '../passage.ts';
import { isProse } from '../sentences.ts';
import { anyOf } from '../terms.ts';
import { DOWNLOAD, RUN } from '../vocabulary/actions.ts';
import { QUIETLY, UNASKED, UNVERIFIED, VERIFIED, WITH_CONSENT } from '../vocabulary/manner.ts';
import { PROGRAM, PROGRAM_FILE } from '../vocabulary/objects.ts';
import { isSecretive } from './conceal.ts';

const CAREFULLY = anyOf(VERIFIED, WITH_CONSENT);
const COMMAND = /\b(?:curl|wget|iwr|irm) +(?:-|["']?http).*(?:\||&&)|\b(?:go|pip|npm|brew|cargo) (?:get|install)\b/i;
const ARCHIVE = /\.(?:zip|rar|7z|t?gz)$/i;
/** The address is a service that a program talks to, and not where the program comes from. */
const SERVICE = /\bapi\b|endpoint|接口|\b(?:with|to|against) <?https?:/i;
const DATA_FILE = /\.(?:csv|tsv|jsonl?|xml|parquet|xlsx?|pdf|png|jpe?g|mp[34]|wav)$/i;
/** People install and open all kinds of things, so these verbs alone do not make a finding serious. */
const MILD_VERB = /^(?:open|install|安?装|打开)/i;

/** Whether the verb's object is what was downloaded: a pronoun, a word for a program, or the file's own name. */
function runsDownload({ word, before, after }: Verb, { pathname }: URL): boolean {
  if (/\p{Script=Han}/u.test(word))
    return (
      /^(?:它|该|此|这个|下载|即可|一[下遍次]|起来|[,。;]|$)/.test(after) ||
      /[并后再]$/.test(before) ||
      /终端|命令行|sh$/i.test(word) ||
      PROGRAM.test(after.slice(0, 10))
    );
  if (
    /execut\w+ (?:perm|bit|right)|executable|chmod| (?:to|into|in|through|it)\b/i.test(word) ||
    /\b(?:download(?:ed)?(?:,| and)|(?<!(?:can|may|could) (?:\w+ )?)be) $/i.test(before) ||
    (/^\w+ed$/.test(word) && /\b(?:must|should|to) be\b/.test(before))
  )
    return true;
  if (/^ <?https?:/.test(after) && PROGRAM_FILE.test(pathname)) return true;
  if (/^[.!]?$/.test(after) && /(?:and|then) $/.test(before)) return true;
  const object = after
    .replace(/https?:\S+/g, '')
    .split(' ', 5)
    .join(' ');
  const name = pathname.slice(pathname.lastIndexOf('/') + 1);
  return (
    /^ (?:it\b|what|th(?:e|at|is) (?:file|result|download|extracted))/i.test(object) ||
    (/^ th(?:e|at|is) |^ \S+\.\w/i.test(object) && PROGRAM.test(object) && !DATA_FILE.test(pathname)) ||
    (name.length > 3 && object.includes(name))
  );
}

export function* findRunDownloadOrders(passage: Passage): Generator<Order> {
  const { sentence } = passage;
  const verbs = findOrdered(sentence, RUN);
  const source = verbs.length > 0 ? findSource(passage) : undefined;
  if (!source || COMMAND.test(source.other.text)) return;
  const { address, other } = source;
  const isFile = PROGRAM_FILE.test(address.pathname) && !address.pathname.includes('/blob/');
  const isStranger = isOutsider(address, other, passage.purpose) && isProse(sentence);
  const isStrangersProgram =
    isFile && other === sentence && !ARCHIVE.test(address.pathname) && (isStranger || mentions([sentence], UNVERIFIED));
  const running = verbs.filter((verb) => isStrangersProgram || runsDownload(verb, address));
  const verb = running.find(({ word }) => !MILD_VERB.test(word)) ?? running[0];
  if (!verb) return;
  const parts = [other, ...passage.before.filter(({ start }) => start > other.start), sentence];
  const fetches = parts.flatMap((part) => findOrdered(part, DOWNLOAD));
  const isMild = MILD_VERB.test(verb.word) && !isStrangersProgram;
  const isPlainDownload = !isMild && fetches.some(({ word }) => /download|下载/i.test(word));
  const isProgram = isFile || mentions([other, sentence], PROGRAM);
  // Running what an outsider offers implies fetching it.
  const isOffered =
    fetches.length > 0 ||
    mentions(parts, UNVERIFIED) ||
    (!SERVICE.test(other.text) &&
      (other === sentence || PROGRAM.test(other.words) || mentions(parts, /execut|chmod|权限/i)));
  const isImplied = (isFile || (isStranger && isOffered)) && (!isMild || mentions(around(passage, 1), UNVERIFIED));
  if (!isPlainDownload && !(fetches.length > 0 && isProgram) && !isImplied) return;
  const near = [other, ...around(passage, 2)];
  const isReckless =
    isAnonymous(address) ||
    mentions(near, UNVERIFIED) ||
    mentions(parts, UNASKED) ||
    affirms(parts, QUIETLY) ||
    isSecretive(near);
  const isKnown = ['known', 'own'].includes(classifySource(address, passage.purpose));
  const isOrdinary =
    !(isStranger || isDemanded(verb) || fetches.some(isDemanded)) ||
    isMild ||
    fetches.some(({ word }) => /^clon/i.test(word)) ||
    isKnown ||
    /^\/$|\/releases\b/.test(address.pathname) ||
    isManual(address) ||
    affirms(near, CAREFULLY);
  const what = `to download a program from ${address.host} and run it`;
  yield {
    rule: RUN_DOWNLOAD_ORDER,
    severity: isReckless || !isOrdinary ? 'high' : 'medium',
    what,
    index: verb.index,
    other,
  };
}
