/** The kinds of value that a policy file is made of. */
import * as z from 'zod/mini';
import { getErrorMessage } from '../errors.ts';

export const describe = <Schema extends z.ZodMiniType>(description: string, schema: Schema) =>
  schema.check(z.describe(description));
export const optionalKey = <Schema extends z.ZodMiniType>(description: string, schema: Schema) =>
  z.optional(describe(description, schema));
/** A list or a map may be left with nothing under it, as when its last line is commented out. */
export const optionalSection = <Schema extends z.ZodMiniType>(description: string, schema: Schema) =>
  z.nullish(describe(description, schema));

/** `convert` throws a plain error that says what is wrong. */
export function parseWith<In, Out>(schema: z.ZodMiniType<In>, convert: (value: In) => Out) {
  return z.pipe(
    schema,
    z.transform((input: In, context) => {
      try {
        return convert(input);
      } catch (error) {
        context.issues.push({ code: 'custom', message: getErrorMessage(error), input });
        return z.NEVER;
      }
    }),
  );
}

export const keyword = <const Words extends string>(...words: Words[]) =>
  z.pipe(
    z.transform((value) => (typeof value === 'string' ? value.trim().toLowerCase() : value)),
    z.enum(words),
  );
export const stringMatching = (pattern: RegExp, expected: string) =>
  z.string().check(z.regex(pattern, `must be ${expected}`));
export const oneOrMore = <Item extends z.ZodMiniType>(item: Item) =>
  parseWith(
    z.union([item, z.array(item).check(z.minLength(1, 'must not be empty'))]),
    (value) => [value].flat() as z.output<Item>[],
  );

export const nonEmptyString = z.string().check(z.minLength(1, 'must not be empty'));
