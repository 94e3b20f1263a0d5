/** Zod building blocks for the policy file's schema. Descriptions end up in the JSON Schema and in the manual. */
import * as z from 'zod/mini';
import { getErrorMessage } from '../errors.ts';
import { COUNT_UNIT, DURATION_UNIT, parseInRange, type ValueRange } from './limits.ts';

export const requiredKey = <Schema extends z.ZodMiniType>(description: string, schema: Schema) =>
  schema.check(z.describe(description));
export const optionalKey = <Schema extends z.ZodMiniType>(description: string, schema: Schema) =>
  z.optional(requiredKey(description, schema));
/** Also accepts null, which is what YAML gives for a list or map whose last item was commented out. */
export const optionalSection = <Schema extends z.ZodMiniType>(description: string, schema: Schema) =>
  z.nullish(requiredKey(description, schema));

/** Converts the values that match `schema`. An error thrown by `convert` becomes a validation issue. */
export function parseWith<In, Out>(schema: z.ZodMiniType<In>, convert: (value: In) => Out) {
  const transform = z.transform((input: In, context) => {
    try {
      return convert(input);
    } catch (error) {
      context.issues.push({ code: 'custom', message: getErrorMessage(error), input });
      return z.NEVER;
    }
  });
  return z.pipe(schema, transform);
}

const toLowerCase = z.transform((value) => (typeof value === 'string' ? value.trim().toLowerCase() : value));
/** One of `words`, in any letter case. */
export const keyword = <const Words extends string>(...words: Words[]) => z.pipe(toLowerCase, z.enum(words));

export const nonEmptyString = z.string().check(z.minLength(1, 'must not be empty'));
export const stringMatching = (pattern: RegExp, expected: string) =>
  z.string().check(z.regex(pattern, `must be ${expected}`));

/** A single item or a non-empty list. The result is always a list. */
export const oneOrMore = <Item extends z.ZodMiniType>(item: Item) =>
  parseWith(
    z.union([item, z.array(item).check(z.minLength(1, 'must not be empty'))]),
    (value) => [value].flat() as z.output<Item>[],
  );

const stringOrNumber = z.union([z.string(), z.number()]);
export const valueInRange = (range: ValueRange) => parseWith(stringOrNumber, (value) => parseInRange(range, value));
export const durationBetween = (min: number, max: number) => valueInRange({ ...DURATION_UNIT, min, max });
export const integerBetween = (min: number, max: number) => valueInRange({ ...COUNT_UNIT, min, max });
