/**
 * The manifest fields by which a skill restricts itself: its tier, visibility and limits. Ignoring a mistake in one of
 * them would run the skill with fewer restrictions than its author meant, so a mistake makes the manifest invalid.
 */
import { distance } from 'fastest-levenshtein';
import { messageOf, SandboxError } from '../errors.ts';
import type { Asks } from '../policy/effective.ts';
import { LIMIT_NAMES, LIMITS, type LimitName, type Limits, parseLimit } from '../policy/limits.ts';
import { laterOf, TIERS, VISIBILITIES } from '../policy/settings.ts';
import { type Fields, isMap, withPlainKeys } from './manifest-text.ts';

type Restrictions = Pick<Asks, 'tier' | 'visibility'>;

interface Setting {
  /** The documented key, followed by other keys with the same meaning. */
  keys: [string, ...string[]];
  /** The documented values, with what each restricts. */
  values: Record<string, Partial<Restrictions>>;
  /** Other values, with the documented one that each stands for. */
  aliases?: Record<string, string>;
  /** Under `metadata`, public skills use this key for unrelated things, such as a price plan. */
  isAmbiguous?: boolean;
}

const BOOLEANS = { yes: 'true', y: 'true', on: 'true', 1: 'true', no: 'false', n: 'false', off: 'false', 0: 'false' };
const SETTINGS: Setting[] = [
  {
    keys: ['tier'],
    values: { read: {}, write: { tier: 'write' }, dangerous: { tier: 'dangerous' } },
    aliases: { readonly: 'read' },
    isAmbiguous: true,
  },
  {
    keys: ['visibility'],
    values: { visible: {}, hidden: { visibility: 'hidden' }, disabled: { visibility: 'disabled' } },
    aliases: { public: 'visible' },
    isAmbiguous: true,
  },
  {
    keys: ['require_approval', 'requires_approval', 'approval_required'],
    values: { true: { tier: 'write' }, false: {} },
    aliases: { ...BOOLEANS, always: 'true', never: 'false' },
  },
  { keys: ['disable-model-invocation'], values: { true: { visibility: 'hidden' }, false: {} }, aliases: BOOLEANS },
];

const MAX_WORD_LENGTH = 64;
const MAX_LIMIT_WARNINGS = 100;
const NO_LIMIT = /^(none|off|false|unlimited|infinit[ey]|-1)$/i;

/** Lower case, without separators, so that `disable-model-invocation` equals `disableModelInvocation`. */
const normalize = (text: string): string =>
  text
    .slice(0, MAX_WORD_LENGTH)
    .normalize('NFKC')
    .toLowerCase()
    .replace(/[^\p{L}\p{N}]/gu, '');
const wordOf = (value: unknown): string => (typeof value === 'object' ? '' : normalize(String(value)));
const sortLetters = (word: string): string => [...word].sort().join('');
const quote = (value: unknown): string => JSON.stringify(value).slice(0, MAX_WORD_LENGTH);

/** The word of which `written` is a likely misspelling: a letter or two off, or with its letters swapped. */
function nearest<Word extends string>(written: string, words: readonly Word[]): Word | undefined {
  const byDistance = words.toSorted((a, b) => distance(written, normalize(a)) - distance(written, normalize(b)));
  return byDistance.find((word) => {
    const meant = normalize(word);
    return distance(written, meant) <= (meant.length > 6 ? 2 : 1) || sortLetters(written) === sortLetters(meant);
  });
}

/** As `nearest`, but also for a word that was cut short or has something added, such as `danger` or `writes-files`. */
const nearestValue = (written: string, words: string[]): string | undefined =>
  nearest(written, words) ??
  words.findLast((word) => written.includes(word) || (written.length > 2 && word.startsWith(written)));

const invalid = (problem: string, meant: string | undefined, otherwise: string) =>
  new SandboxError(
    'INVALID_SKILL',
    `The manifest's ${problem}.${meant ? ` Did you mean "${meant}"?` : ''}`,
    `${meant ? `Write "${meant}"` : otherwise}. A skill does not run with a restriction that cannot be read.`,
  );
const misspelledKey = (key: string, meant: string) => invalid(`key ${quote(key)} is unknown`, meant, '');

function restrictionOf({ values, aliases = {} }: Setting, value: unknown): Partial<Restrictions> | undefined {
  const word = wordOf(value);
  const documented = Object.hasOwn(aliases, word) ? String(aliases[word]) : word;
  return Object.hasOwn(values, documented) ? values[documented] : undefined;
}

const restricts = (restriction: Partial<Restrictions> = {}): boolean => Object.keys(restriction).length > 0;

function readSetting(setting: Setting, key: string, value: unknown, isMetadata: boolean): Partial<Restrictions> {
  const restriction = restrictionOf(setting, value);
  const written = normalize(key);
  const path = isMetadata ? `metadata.${key}` : key;
  if (!setting.keys.some((known) => normalize(known) === written)) {
    if (restricts(restriction) && nearest(written, setting.keys)) throw misspelledKey(path, setting.keys[0]);
    return {};
  }
  if (restriction) return restriction;
  const words = Object.keys(setting.values);
  if (isMetadata && setting.isAmbiguous && !restricts(setting.values[nearest(wordOf(value), words) ?? ''])) return {};
  throw invalid(
    `${quote(path)} must be one of ${words.join(', ')} (got ${quote(value)})`,
    nearestValue(wordOf(value), words),
    'Write one of those values, or give the key another name if it means something else',
  );
}

/** Where several fields speak of one thing, the strictest wins. The Agent Skills format puts extra fields under `metadata`. */
export function readRestrictions(fields: Fields): Restrictions {
  const found = [fields, withPlainKeys(fields.metadata)].flatMap((map) =>
    Object.entries(map).flatMap(([key, value]) =>
      SETTINGS.map((setting) => readSetting(setting, key, value, map !== fields)),
    ),
  );
  return found.reduce<Restrictions>(
    (sofar, { tier = 'read', visibility = 'visible' }) => ({
      tier: laterOf(TIERS, sofar.tier, tier),
      visibility: laterOf(VISIBILITIES, sofar.visibility, visibility),
    }),
    { tier: 'read', visibility: 'visible' },
  );
}

/** A parameter's `required` in the short form. Prose such as "only for refunds" leaves it optional. */
export function isRequired(parameter: string, value: unknown): boolean {
  const word = wordOf(value);
  if (['true', 'yes', 'on'].includes(word)) return true;
  if (!nearest(word, ['true', 'yes'])) return false;
  throw invalid(`${quote(`parameters.${parameter}.required`)} must be true or false (got ${quote(value)})`, 'true', '');
}

/** A bare number of a time limit is in seconds. */
function limitText(name: LimitName, value: unknown): string {
  const text = typeof value === 'object' ? quote(value) : String(value).trim();
  return ['timeout', 'cpu'].includes(name) && /^[\d.]+$/.test(text) ? `${text}s` : text;
}

/** The limit that a key such as `timout`, `max_memory` or `timeoutMs` was meant to be. */
const limitMeantBy = (key: string): LimitName | undefined =>
  nearest(normalize(key).replace(/^max|(ms|secs?|seconds|[kmg]b|bytes|limit)$/g, ''), LIMIT_NAMES);

export function readLimits(fields: Fields, warnings: string[]): Partial<Limits> {
  const ignored: string[] = [];
  const ignore = (path: string, why: string) => ignored.push(`The manifest's ${quote(path)} is ignored: ${why}.`);
  if (fields.limits !== undefined && !isMap(fields.limits)) {
    const text = [fields.limits].flat().map(quote).join();
    if (LIMIT_NAMES.some((name) => new RegExp(`\\b${name}"? ?[:=]`, 'i').test(text)))
      throw invalid('"limits" must be a map', undefined, 'Write it as in "limits: {timeout: 5s}"');
    ignore('limits', 'it is not a map');
  }

  const limits: Partial<Limits> = {};
  for (const [key, value] of Object.entries({ timeout: fields.timeout, ...withPlainKeys(fields.limits) })) {
    if (value === undefined) continue;
    const path = `limits.${key}`;
    const name = LIMIT_NAMES.find((name) => name === key);
    if (!name) {
      const meant = limitMeantBy(key);
      if (meant) throw misspelledKey(path, meant);
      ignore(path, 'there is no such limit');
      continue;
    }
    const text = limitText(name, value);
    const { parse, min, max } = LIMITS[name];
    const amount = parse(text);
    // These ask for more than any policy gives, so ignoring them restricts the skill no less.
    if (NO_LIMIT.test(text) || Number(amount) > max || (amount === 0 && min > 0)) {
      ignore(path, 'a manifest can only lower a limit');
      continue;
    }
    try {
      limits[name] = parseLimit(name, text.slice(0, MAX_WORD_LENGTH));
    } catch (error) {
      throw invalid(`${quote(path)} is not valid: ${messageOf(error)}`, undefined, 'Correct the limit, or remove it');
    }
  }
  warnings.push(...ignored.slice(0, MAX_LIMIT_WARNINGS));
  return limits;
}

/** For each key, whether a value looks like one of its own. Unknown keys with other values belong to other products. */
const VALUE_FITS: Record<string, (value: unknown) => boolean> = {
  limits: (value) => Object.keys(withPlainKeys(value)).some(limitMeantBy),
  timeout: (value) => LIMITS.timeout.parse(limitText('timeout', value)) !== undefined,
  parameters: isMap,
};

/** Refuses a key such as `limts` or `paramters`, whose limits or input checks would otherwise not apply. */
export function requireSpelledKeys(fields: Fields): void {
  const absent = Object.keys(VALUE_FITS).filter((key) => fields[key] === undefined);
  for (const [key, value] of Object.entries(fields)) {
    const meant = nearest(normalize(key), absent);
    if (meant && VALUE_FITS[meant]?.(value)) throw misspelledKey(key, meant);
  }
}
