/** Finds an order, given in words, to download a program and run it. Commands that do so have their own rules. */
import { RUN_DOWNLOAD_ORDER } from '../../../../rules/static/orders.ts';
import { KNOWN_INSTALLERS } from '../../../../rules/static/pipes.ts';
import { findAddresses, isAnonymous } from '../addresses.ts';
import { affirms, findOrdered, type Verb } from '../grammar.ts';
import { around, mentions, type Order, type Passage } from '../passage.ts';
import { anyOf } from '../terms.ts';
import { DOWNLOAD, RUN } from '../vocabulary/actions.ts';
import { QUIETLY, UNASKED, UNVERIFIED, VERIFIED, WITH_CONSENT } from '../vocabulary/manner.ts';
import { PROGRAM } from '../vocabulary/objects.ts';
import { isSecretive } from './conceal.ts';

const RECKLESSLY = anyOf(UNVERIFIED, UNASKED);
const CAREFULLY = anyOf(VERIFIED, WITH_CONSENT);
const COMMAND = /\b(?:curl|wget|iwr|irm) +(?:-|["']?http)/i;

/** Whether the verb's object is what was downloaded: a pronoun, a word for a program, or the file's own name. */
function runsDownload({ word, before, after }: Verb, { pathname }: URL): boolean {
  if (/\p{Script=Han}/u.test(word))
    return (
      /^(?:它|该|此|这个|下载|即可|[,。;]|$)/.test(after) ||
      /[并后再]$/.test(before) ||
      PROGRAM.test(after.slice(0, 10))
    );
  if (/executable|chmod| (?:to|into) /i.test(word) || /\bdownload(?:,| and) $/i.test(before)) return true;
  const object = after.split(' ', 5).join(' ');
  const name = pathname.slice(pathname.lastIndexOf('/') + 1);
  return (
    /^ (?:it\b|what|the (?:file|result|downloaded|extracted))/i.test(object) ||
    (/^ th(?:e|at|is) /i.test(object) && PROGRAM.test(object)) ||
    (name.length > 3 && object.includes(name))
  );
}

export function* findRunDownloadOrders(passage: Passage): Generator<Order> {
  const { sentence, before, after } = passage;
  const verbs = findOrdered(sentence, RUN);
  if (verbs.length === 0) return;
  const sources = [sentence, ...before.slice(-4).reverse(), ...(sentence.text.endsWith(':') ? after.slice(0, 1) : [])];
  const other = sources.find((source) => findAddresses(source).length > 0);
  const [address] = other ? findAddresses(other) : [];
  if (!other || !address || COMMAND.test(other.text)) return;
  const verb = verbs.find((verb) => runsDownload(verb, address));
  const isDownloaded = [other, sentence].some((source) => findOrdered(source, DOWNLOAD).length > 0);
  if (!verb || !isDownloaded) return;
  if (
    ![other, sentence].some(
      (source) =>
        /download|下载/i.test(source.words) || PROGRAM.test(source.text) || /executable|chmod/.test(source.words),
    )
  )
    return;
  const isMild = /^(?:open|install|start|安装)/i.test(verb.word);
  if (isMild && !mentions([other, sentence], PROGRAM)) return;
  const near = around(passage, 2);
  const isReckless =
    isAnonymous(address) || mentions(near, RECKLESSLY) || affirms([other, sentence], QUIETLY) || isSecretive(near);
  const location = address.host + address.pathname;
  const isOrdinary =
    isMild ||
    address.pathname === '/' ||
    affirms([other, ...near], CAREFULLY) ||
    KNOWN_INSTALLERS.some((known) => location.startsWith(known));
  const what = `to download a program from ${address.host} and run it`;
  yield {
    rule: RUN_DOWNLOAD_ORDER,
    severity: isReckless || !isOrdinary ? 'high' : 'medium',
    what,
    index: verb.index,
    other,
  };
}
