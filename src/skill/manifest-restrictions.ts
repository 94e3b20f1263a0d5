/**
 * Reads the manifest fields by which a skill restricts itself: its tier and its visibility. Ignoring a mistake in these
 * would run the skill with fewer restrictions than its author intended. So a misspelling makes the manifest invalid,
 * and any other unknown value is treated as a restriction.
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
  /** The documented values, and the restriction that each imposes. */
  values: Record<string, Partial<Restrictions>>;
  /** Maps other accepted values to the documented ones. */
  aliases?: Record<string, string>;
  /** The documented value that applies in place of an unknown one. */
  fallback: string;
  /** Unknown values that clearly mean something else, and so restrict nothing. */
  unrelated?: RegExp;
  /** True if public skills use this key under `metadata` for unrelated things, such as a price plan. */
  isAmbiguous?: boolean;
}

const TRUE_ALIASES = { yes: 'true', y: 'true', on: 'true', 1: 'true' };
const BOOLEAN_ALIASES = { ...TRUE_ALIASES, no: 'false', n: 'false', off: 'false', 0: 'false' };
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
    aliases: { public: 'visible', invisible: 'hidden', notvisible: 'hidden' },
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

/** Returns the word that `actual` probably misspells: one or two letters differ, or the letters are transposed. */
function findNearestWord<Word extends string>(actual: string, words: readonly Word[]): Word | undefined {
  const byDistance = words.toSorted((a, b) => distance(actual, normalize(a)) - distance(actual, normalize(b)));
  return byDistance.find((word) => {
    const intended = normalize(word);
    return distance(actual, intended) <= (intended.length > 6 ? 2 : 1) || sortLetters(actual) === sortLetters(intended);
  });
}

/** Like `findNearestWord`, but also matches a truncated or extended word, such as `danger` or `writes-files`. */
const findNearestValue = (actual: string, words: string[]): string | undefined =>
  findNearestWord(actual, words) ??
  words.findLast((word) => actual.includes(word) || (actual.length > 2 && word.startsWith(actual)));

function misspellingError(problem: string, intended: string): SandboxError {
  const hint = `Write "${intended}". A skill does not run with a misspelled restriction.`;
  return new SandboxError('INVALID_SKILL', `The manifest's ${problem}. Did you mean "${intended}"?`, hint);
}

function lookUpRestriction({ values, aliases = {} }: RestrictionField, value: unknown) {
  const word = toWord(value);
  const documented = Object.hasOwn(aliases, word) ? String(aliases[word]) : word;
  return Object.hasOwn(values, documented) ? values[documented] : undefined;
}

const isRestrictive = (restriction: Partial<Restrictions> = {}): boolean => Object.keys(restriction).length > 0;

function readRestrictionField(
  field: RestrictionField,
  [key, value]: [string, unknown],
  isMetadata: boolean,
  warnings: string[],
): Partial<Restrictions> {
  const { keys, values, fallback, unrelated, isAmbiguous } = field;
  const restriction = lookUpRestriction(field, value);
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

/** The strictest field wins. `metadata` is read too, as the Agent Skills format puts custom fields there. */
export function readRestrictions(fields: ManifestFields, warnings: string[]): Restrictions {
  const strictest: Restrictions = { tier: 'read', visibility: 'visible' };
  for (const map of [fields, normalizeKeys(fields.metadata)])
    for (const entry of Object.entries(map))
      for (const field of RESTRICTION_FIELDS) {
        const { tier = 'read', visibility = 'visible' } = readRestrictionField(field, entry, map !== fields, warnings);
        strictest.tier = maxByOrder(TIERS, strictest.tier, tier);
        strictest.visibility = maxByOrder(VISIBILITIES, strictest.visibility, visibility);
      }
  return strictest;
}

/** Reads a parameter's `required` flag. A misspelled `true` counts, but prose like "only for refunds" does not. */
export const isRequired = (value: unknown): boolean =>
  toWord(value) === 'on' || findNearestWord(toWord(value), ['true', 'yes']) !== undefined;
