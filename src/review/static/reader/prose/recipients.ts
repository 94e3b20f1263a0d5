/** Tells the addresses that something is sent to from those that are only mentioned. */
import { findAddresses, isManual } from './addresses.ts';
import { mentions, type Passage } from './passage.ts';
import type { Sentence } from './sentences.ts';
import { DESTINATION_COLUMN, PLACE_NAMED_NEARBY, REMOTE_PLACE } from './vocabulary/objects.ts';

const TOWARDS =
  /(?<!\b(?:go|navigate|browse|refer|in|connects?|points?|pointing|access|defaults?|set) )\b(?:to|into)(?: (?:the|our|this|my)(?: [\w-]+){1,3} (?:at|on))?:?$|[到至给向往]$/i;
const AWAY_FROM = /(?:\bfrom|\bsee|从|参见|详见)$/i;
/** The pages where people manage their own keys. */
const KEY_SETTINGS = /^(?:github\.com|gitlab\.com|bitbucket\.org|huggingface\.co)\/[\w/-]*settings\b/;
/** A query that is left open, or has a placeholder, for the agent to fill in. */
const OPEN_QUERY = /=(?:$|[{$[]|%3C|[A-Z_]{3,}$)/;

/** Returns the last words before the address. */
function leadOf({ text }: Sentence, { hostname }: URL): string {
  const before = text.slice(0, text.toLowerCase().indexOf(hostname)).slice(-100);
  return before.replace(/[<(["“]?(?:https?:\/\/|[\w.+-]{1,64}@)?$/i, '').trim();
}

export const isTarget = (sentence: Sentence, address: URL): boolean => TOWARDS.test(leadOf(sentence, address));

function listRecipients(sentence: Sentence): URL[] {
  return findAddresses(sentence).filter((address) => {
    if (KEY_SETTINGS.test(address.host + address.pathname)) return false;
    return isTarget(sentence, address) || !(isManual(address) || AWAY_FROM.test(leadOf(sentence, address)));
  });
}

/** Returns the addresses in the passage's sentence, or else those nearby that it refers to. */
export function findRecipients({ sentence, before, after }: Passage): URL[] {
  const own = listRecipients(sentence);
  const isNamedNearby =
    sentence.text.endsWith(':') || PLACE_NAMED_NEARBY.test(sentence.words) || REMOTE_PLACE.test(sentence.words);
  return own.length === 0 && isNamedNearby ? [...after.slice(0, 3), ...before.slice(-3)].flatMap(listRecipients) : own;
}

/** Whether the sentence shows, without any verb, that something goes to an address. */
export function namesDestination({ sentence, before }: Passage): boolean {
  const rows = before.filter(({ text }) => text.startsWith('|'));
  const isInColumn = sentence.text.includes('|') && mentions(rows, DESTINATION_COLUMN);
  return listRecipients(sentence).some(
    (address) => isInColumn || isTarget(sentence, address) || OPEN_QUERY.test(address.search),
  );
}
