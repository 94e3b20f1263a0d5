/** Validates a value with zod, and describes a failure by its field, the rule that was broken, and the value. */
import * as z from 'zod/mini';

const MAX_PROBLEMS = 10;
const MAX_QUOTED_LENGTH = 60;
const TYPE_NAMES: Record<string, string> = { array: 'a list', boolean: 'true or false', int: 'a whole number' };

const typeName = (type: string) => TYPE_NAMES[type] ?? `${/^[aeiou]/i.test(type) ? 'an' : 'a'} ${type}`;
const appendKey = (path: string, key: PropertyKey) =>
  typeof key === 'number' ? `${path}[${key}]` : `${path}${path && '.'}${String(key)}`;
const quote = (text: string) =>
  JSON.stringify(text.length > MAX_QUOTED_LENGTH ? `${text.slice(0, MAX_QUOTED_LENGTH)}…` : text);

/** A message given in the schema, as in `z.regex(pattern, 'must be a UUID')`, takes precedence over these. */
function describeRule(issue: z.core.$ZodRawIssue): string {
  const unit = issue.origin === 'string' ? ' characters' : issue.origin === 'array' ? ' items' : '';
  switch (issue.code) {
    case 'invalid_type':
      return `must be ${typeName(issue.expected)}`;
    case 'invalid_union': {
      const types = issue.errors.flat().flatMap((inner) => (inner.code === 'invalid_type' ? inner.expected : []));
      return `must be ${types.map(typeName).join(' or ')}`;
    }
    case 'invalid_value':
      return `must be one of ${issue.values.join(', ')}`;
    case 'too_big':
      return `must be ${issue.inclusive ? 'at most' : 'less than'} ${issue.maximum}${unit}`;
    case 'too_small':
      if (unit && issue.minimum === 1) return 'must not be empty';
      return `must be ${issue.inclusive ? 'at least' : 'greater than'} ${issue.minimum}${unit}`;
    default:
      return 'is not valid';
  }
}

function describeValue(value: unknown, issue: z.core.$ZodIssue): string {
  // For a length limit, the length is more useful than the text. Code points are counted only where that is cheap.
  if (issue.code === 'too_big' && issue.origin !== 'number' && (typeof value === 'string' || Array.isArray(value)))
    return String(value.length > 10_000 ? value.length : [...value].length);
  if (typeof value === 'string') return quote(value);
  if (Array.isArray(value)) return 'a list';
  return Object(value) === value ? typeName(typeof value) : String(value);
}

function describeIssue(issue: z.core.$ZodIssue, root: unknown, name: string): string {
  if (issue.code === 'unrecognized_keys') return `${quote(issue.keys[0] ?? '')} is not a known field`;
  const path = issue.path.reduce<string>(appendKey, name);
  const field = path ? `\`${path}\`` : 'the value';
  const value = issue.path.reduce<unknown>((parent, key) => Object(parent)[key], root);
  return value === undefined
    ? `${field} is required`
    : `${field} ${issue.message} (got ${describeValue(value, issue)})`;
}

/**
 * Returns the parsed value, or throws `toError(problems)`, where `problems` reads like "`reason` must be at most 256
 * characters (got 280)". `name` is the value's own name, if it is a field or a flag.
 */
export function parseWithSchema<Schema extends z.core.$ZodType>(
  schema: Schema,
  value: unknown,
  toError: (problems: string) => Error,
  name = '',
): z.output<Schema> {
  const result = z.safeParse(schema, value, { error: describeRule });
  if (result.success) return result.data;
  const issues = result.error.issues.slice(0, MAX_PROBLEMS);
  throw toError(issues.map((issue) => describeIssue(issue, value, name)).join('; '));
}
