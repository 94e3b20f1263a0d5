/** Decides whether a part of a manifest that was read leniently needs a warning, or makes the manifest invalid. */
import { LIMIT_NAMES } from '../policy/limits.ts';
import { invalidManifestError } from './frontmatter.ts';
import type { Irregularity } from './irregularity.ts';
import { normalizeKey } from './lenient-yaml.ts';

const MAX_WARNINGS = 10;

/** A key with a restrictive value. */
const RESTRICTION =
  String.raw`(?:tier\W{1,5}(?:write|danger\w*)|visibility\W{1,5}(?:hidden|disabled|private)|` +
  String.raw`(?:requires?[-_]?approval|approval[-_]?required|disable[-_]?model[-_]?invocation)\W{1,5}(?:true|yes|y|on|1|always))` +
  String.raw`["' \t]{0,40}(?:$|[,}\]#])`;
const RESTRICTION_LINE = new RegExp(String.raw`^[ \t"']{0,40}${RESTRICTION}`, 'im');
const RESTRICTION_IN_COLLECTION = new RegExp(String.raw`(?:^|[{[,])[ \t"'-]{0,40}${RESTRICTION}`, 'im');
/** Other products use these keys too, so one is ours only if it holds one of our words. */
const OWN_WORDS = new Map([
  ['limits', new RegExp(String.raw`\b(${LIMIT_NAMES.join('|')})\b`, 'i')],
  ['permissions', /\b(network|secrets)\b/i],
  ['returns', /\b(type|properties)\b/],
  ['parameters', /^/],
]);

const STRUCTURAL_KEYS = ['name', 'skill_name', 'version', 'entry', 'form', 'parameters', 'limits', 'permissions'];

function describe({ kind, path }: Irregularity): string {
  const key = JSON.stringify(path.join('.').slice(0, 100));
  if (kind === 'text') return `the value of ${key} is not valid YAML, and was read as plain text. Put it in quotes`;
  return kind === 'stray'
    ? 'this belongs to no key, and is ignored'
    : `${key} is set again below, which overrides this`;
}

/** Restrictions are read at the top level and in `metadata`. In another key's value, only a misplaced line can be one. */
function isLostRestriction({ kind, path, source }: Irregularity): boolean {
  if (/^(metadata|<<)?$/i.test(path[0] ?? '')) return RESTRICTION_IN_COLLECTION.test(source);
  if (kind !== 'duplicate') return RESTRICTION_LINE.test(source);
  return path.length === 1 && RESTRICTION_LINE.exec(source)?.index === 0;
}

/** Whether a map or list that this product reads has been lost. */
function isLostCollection({ kind, path, source, isCollection }: Irregularity): boolean {
  const words = OWN_WORDS.get(normalizeKey(path[0] ?? ''));
  const isLost = kind === 'stray' || (isCollection === true && path.at(-1) !== 'description');
  return isLost && Boolean(words?.test(`${path.join(' ')} ${source}`));
}

/** Throws if a restriction may have been lost. Returns the problem if a schema was, as only an entry needs one. */
export function checkIrregularities(file: string, all: Irregularity[], warnings: string[]): string | undefined {
  let schemaProblem: string | undefined;
  for (const [index, each] of all.entries()) {
    const { kind, line, path, cause, isCollection } = each;
    const [key, problem] = [normalizeKey(path[0] ?? ''), `line ${line}: ${cause}.`];
    const isSchema = key === 'parameters' || key === 'returns';
    if (!isSchema && isLostRestriction(each))
      throw invalidManifestError(file, `${problem} That would leave a restriction unread.`);
    // No agent reads a skill.yaml, so its own keys mean only what they mean here, and it holds no instructions.
    const isMistake =
      kind === 'stray'
        ? path.length === 0
        : isCollection && STRUCTURAL_KEYS.includes(key) && path.at(-1) !== 'description';
    if ((isMistake && !/\.md$/i.test(file)) || (!isSchema && isLostCollection(each)))
      throw invalidManifestError(file, problem);
    if (isLostCollection(each)) schemaProblem ??= invalidManifestError(file, problem).message;
    if (index < MAX_WARNINGS) warnings.push(`In ${file}, line ${line}: ${describe(each)}.`);
  }
  if (all.length > MAX_WARNINGS) warnings.push(`${file} has ${all.length - MAX_WARNINGS} more such places.`);
  return schemaProblem;
}
