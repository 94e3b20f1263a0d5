/**
 * The manifest fields by which a skill restricts itself: its tier and visibility. Ignoring a mistake in one of them would
 * run the skill with fewer restrictions than its author meant. So a misspelling makes the manifest invalid, and any other
 * unknown value is taken as a restriction.
 */
import { distance } from 'fastest-levenshtein';
import { SandboxError } from '../errors.ts';
import type { ManifestRequests } from '../policy/effective.ts';
import { maxByOrder, TIERS, VISIBILITIES } from '../policy/settings.ts';
import { type ManifestFields, normalizeKeys } from './manifest-parser.ts';

type Restrictions = Pick<ManifestRequests, 'tier' | 'visibility'>;

interface RestrictionField {
  /** The documented key, followed by other keys with the same meaning. */
  keys: [string, ...string[]];
  /** The documented values, with what each restricts. */
  values: Record<string, Partial<Restrictions>>;
  /** Other values, with the documented one that each stands for. */
  aliases?: Record<string, string>;
  /** The documented value that applies in place of an unknown one. */
  fallback: string;
  /** Unknown values that clearly mean something else, and so restrict nothing. */
  unrelated?: RegExp;
  /** Under `metadata`, public skills use this key for unrelated things, such as a price plan. */
  isAmbiguous?: boolean;
}

const BOOLEAN_ALIASES = {
  yes: 'true',
  y: 'true',
  on: 'true',
  1: 'true',
  no: 'false',
  n: 'false',
  off: 'false',
  0: 'false',
};
const PLAN_OR_RANK =
  /^(free|paid|basic|starter|standard|plus|pro|professional|premium|team|business|enterprise|bronze|silver|gold|platinum|core|community|official|advanced|powerful|experimental|beta|stable|(tier)?\d)$/;
const RESTRICTION_FIELDS: RestrictionField[] = [
  {
    keys: ['tier'],
    values: { read: {}, write: { tier: 'write' }, dangerous: { tier: 'dangerous' } },
    aliases: { readonly: 'read' },
    fallback: 'write',
    unrelated: PLAN_OR_RANK,
    isAmbiguous: true,
  },
  {
    keys: ['visibility'],
    values: { visible: {}, hidden: { visibility: 'hidden' }, disabled: { visibility: 'disabled' } },
    aliases: { public: 'visible' },
    fallback: 'hidden',
    isAmbiguous: true,
  },
  {
    keys: ['require_approval', 'requires_approval', 'approval_required'],
    values: { true: { tier: 'write' }, false: {} },
    aliases: { ...BOOLEAN_ALIASES, always: 'true', never: 'false' },
    fallback: 'true',
  },
  {
    keys: ['disable-model-invocation'],
    values: { true: { visibility: 'hidden' }, false: {} },
    aliases: BOOLEAN_ALIASES,
    fallback: 'true',
  },
];

const MAX_WORD_LENGTH = 64;

/** Lower case, without separators, so that `disable-model-invocation` equals `disableModelInvocation`. */
const normalize = (text: string): string =>
  text
    .slice(0, MAX_WORD_LENGTH)
    .normalize('NFKC')
    .toLowerCase()
    .replace(/[^\p{L}\p{N}]/gu, '');
const toWord = (value: unknown): string => (typeof value === 'object' ? '' : normalize(String(value)));
const sortLetters = (word: string): string => [...word].sort().join('');
const quote = (value: unknown): string => JSON.stringify(value).slice(0, MAX_WORD_LENGTH);

/** The word of which `written` is a likely misspelling: a letter or two off, or with its letters swapped. */
function findNearestWord<Word extends string>(actual: string, words: readonly Word[]): Word | undefined {
  const byDistance = words.toSorted((a, b) => distance(actual, normalize(a)) - distance(actual, normalize(b)));
  return byDistance.find((word) => {
    const intended = normalize(word);
    return distance(actual, intended) <= (intended.length > 6 ? 2 : 1) || sortLetters(actual) === sortLetters(intended);
  });
}

/** As `nearest`, but also for a word that was cut short or has something added, such as `danger` or `writes-files`. */
const findNearestValue = (actual: string, words: string[]): string | undefined =>
  findNearestWord(actual, words) ??
  words.findLast((word) => actual.includes(word) || (actual.length > 2 && word.startsWith(actual)));

const misspellingError = (problem: string, intended: string) =>
  new SandboxError(
    'INVALID_SKILL',
    `The manifest's ${problem}. Did you mean "${intended}"?`,
    `Write "${intended}". A skill does not run with a misspelled restriction.`,
  );

function lookUpRestriction(
  { values, aliases = {} }: RestrictionField,
  value: unknown,
): Partial<Restrictions> | undefined {
  const word = toWord(value);
  const documented = Object.hasOwn(aliases, word) ? String(aliases[word]) : word;
  return Object.hasOwn(values, documented) ? values[documented] : undefined;
}

const isRestrictive = (restriction: Partial<Restrictions> = {}): boolean => Object.keys(restriction).length > 0;

function readRestrictionField(
  setting: RestrictionField,
  [key, value]: [string, unknown],
  isMetadata: boolean,
  warnings: string[],
): Partial<Restrictions> {
  const { keys, values, fallback, unrelated, isAmbiguous } = setting;
  const restriction = lookUpRestriction(setting, value);
  const actual = normalize(key);
  const path = quote(isMetadata ? `metadata.${key}` : key);
  if (!keys.some((known) => normalize(known) === actual)) {
    if (isRestrictive(restriction) && findNearestWord(actual, keys))
      throw misspellingError(`key ${path} is unknown`, keys[0]);
    return {};
  }
  if (restriction) return restriction;
  const [word, words] = [toWord(value), Object.keys(values)];
  if (isMetadata && isAmbiguous && !isRestrictive(values[findNearestWord(word, words) ?? ''])) return {};
  const problem = `${path} must be one of ${words.join(', ')} (got ${quote(value)})`;
  const intended = findNearestValue(word, words);
  if (intended) throw misspellingError(problem, intended);
  const isUnrelated = unrelated?.test(word);
  warnings.push(`The manifest's ${problem}, so it is ${isUnrelated ? 'ignored' : `taken as ${fallback}`}.`);
  return isUnrelated ? {} : { ...values[fallback] };
}

/** Where several fields speak of one thing, the strictest wins. The Agent Skills format puts extra fields under `metadata`. */
export function readRestrictions(fields: ManifestFields, warnings: string[]): Restrictions {
  const found = [fields, normalizeKeys(fields.metadata)].flatMap((map) =>
    Object.entries(map).flatMap((field) =>
      RESTRICTION_FIELDS.map((setting) => readRestrictionField(setting, field, map !== fields, warnings)),
    ),
  );
  return found.reduce<Restrictions>(
    (strictest, { tier = 'read', visibility = 'visible' }) => ({
      tier: maxByOrder(TIERS, strictest.tier, tier),
      visibility: maxByOrder(VISIBILITIES, strictest.visibility, visibility),
    }),
    { tier: 'read', visibility: 'visible' },
  );
}

/** A parameter's `required` in the short form. A misspelled `true` counts, and prose such as "only for refunds" does not. */
export const isRequired = (value: unknown): boolean =>
  toWord(value) === 'on' || findNearestWord(toWord(value), ['true', 'yes']) !== undefined;
