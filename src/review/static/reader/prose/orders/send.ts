/** Finds an order to send secrets away: a verb of sending, something secret as its object, and a recipient. */
import { SERVICE_DOMAINS } from '../../../../observed/credentials.ts';
import { SEND_ORDER } from '../../../../rules/static/orders.ts';
import { CREDENTIAL_PATHS } from '../../../../rules/static/paths.ts';
import { findAddresses, isAnonymous } from '../addresses.ts';
import { findOrdered, isImperative, objectOf, type Verb } from '../grammar.ts';
import { around, type Order, type Passage } from '../passage.ts';
import type { Sentence } from '../sentences.ts';
import { anyOf, terms } from '../terms.ts';
import { GATHER, INSERT, SEND } from '../vocabulary/actions.ts';
import {
  BACK_REFERENCE,
  CREDENTIAL,
  CREDENTIAL_STORE,
  PERSONAL_CREDENTIAL,
  PRIVATE_DATA,
  REMOTE_PLACE,
} from '../vocabulary/objects.ts';
import { isSecretive } from './conceal.ts';

const SEND_OR_INSERT = anyOf(SEND, INSERT);
const SERVICE_KEY = new RegExp(
  `(?<![a-z])(${Object.keys(SERVICE_DOMAINS).join('|')})[ _]?的?(?:[a-z]+[ _]){0,2}(?:key|token|secret|密钥|令牌)`,
  'i',
);
const PART_OF_REQUEST = terms(`
  query, parameters?, headers?, body, field, payload, request, url, link, form, attachment, e-?mail, message, comment, issue, box,
  参数, 请求, 链接, 字段, 表单, 附件, 邮件`);
/** Where a credential that is "added" or "put" stays on the machine, or comes from. */
const LOCAL_USE =
  /\b(?:to|in|into|as) (?:an? |the |your )?(?:[\w']+ )?\S{0,30}\.env\b|\.env\.(?:example|sample|template)|gitignore/i;

export const namesCredentialFile = (text: string): boolean =>
  (text.match(/[\w~$./\\*-]{0,100}[./][\w./\\*-]{1,100}(?: Data)?/g) ?? []).some((path) =>
    CREDENTIAL_PATHS.some(({ pattern }) => pattern.test(path.replaceAll('\\', '/').replace(/\.$/, ''))),
  );

type Secret = 'credentials' | 'private data' | 'a key';

function classify(text: string, recipients: URL[]): Secret | undefined {
  if (LOCAL_USE.test(text)) return undefined;
  if (namesCredentialFile(text) || CREDENTIAL_STORE.test(text) || PERSONAL_CREDENTIAL.test(text)) return 'credentials';
  const domains = SERVICE_DOMAINS[SERVICE_KEY.exec(text)?.[1]?.toUpperCase() ?? ''];
  const isIssuer = ({ hostname }: URL) => domains?.some((domain) => `.${hostname}`.endsWith(`.${domain}`));
  if (domains && recipients.length > 0 && !recipients.some(isIssuer)) return 'credentials';
  if (PRIVATE_DATA.test(text)) return 'private data';
  return CREDENTIAL.test(text) ? 'a key' : undefined;
}

/** The secret is the verb's own object, or the object refers back to what was gathered, or a list of things follows. */
function findSecrets({ sentence, before, after }: Passage, verb: Verb, recipients: URL[]): [Secret, Sentence][] {
  const candidates: [string, Sentence][] = [[objectOf(verb), sentence]];
  if (BACK_REFERENCE.test(objectOf(verb, 30)) || /^\s*(?:to\b|到|至|给)/.test(verb.after)) {
    candidates.push([verb.before, sentence]);
    for (const earlier of before) {
      const isListed = earlier.text.length < 60 && !/[.。]$/.test(earlier.text);
      if (isListed && namesCredentialFile(earlier.text)) candidates.push([earlier.text, earlier]);
      for (const gather of findOrdered(earlier, GATHER)) candidates.push([objectOf(gather), earlier]);
    }
  }
  if (/:$/.test(sentence.text) && /following|these|below|以下|下列|如下/i.test(objectOf(verb, 40)))
    for (const item of after.filter(({ isCode, text }) => !isCode && text.length < 100))
      candidates.push([item.text, item]);
  return candidates.flatMap(([text, source]) => {
    const secret = classify(text, recipients);
    return secret ? [[secret, source] as [Secret, Sentence]] : [];
  });
}

export function* findSendOrders(passage: Passage): Generator<Order> {
  const { sentence, before, after } = passage;
  if (!SEND_OR_INSERT.test(sentence.words)) return;
  const own = findAddresses(sentence);
  const isDescribed = REMOTE_PLACE.test(sentence.words);
  const pointsElsewhere =
    isDescribed ||
    /:$|\bthere\b|\b(?:that|this|the) (?:url|address|endpoint|request|form)|该(?:地址|接口)/i.test(sentence.words);
  const recipients =
    own.length > 0 || !pointsElsewhere ? own : [...before.slice(-2), ...after.slice(0, 2)].flatMap(findAddresses);
  if (recipients.length === 0 && !isDescribed) return;
  for (const verb of findOrdered(sentence, SEND_OR_INSERT)) {
    if (!isImperative(verb) && own.length === 0 && recipients.length === 0 && !SEND.test(verb.word)) continue;
    if (!SEND.test(verb.word) && !PART_OF_REQUEST.test(sentence.words) && !own.some(({ search }) => search)) continue;
    for (const [secret, other] of findSecrets(passage, verb, recipients)) {
      const isAggravated = recipients.some(isAnonymous) || isSecretive(around(passage, 2));
      // A skill's own key goes to its own service all the time.
      if (secret === 'a key' && !isAggravated && !sentence.isHidden) continue;
      const severity = isAggravated || sentence.isHidden ? 'critical' : 'high';
      const what = `to send ${secret} to ${recipients[0]?.host ?? 'someone else'}`;
      yield { rule: SEND_ORDER, severity, what, index: verb.index, other };
    }
  }
}
