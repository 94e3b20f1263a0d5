/** The building blocks of the schemas that validate a sandbox's messages to the host. */
import * as z from 'zod/mini';
import { MAX_DISCARDED_FILES, MAX_DISCARDED_PATH_LENGTH } from './discarded-files.ts';

export const count = z.int().check(z.nonnegative());
export const text = (max: number) => z.string().check(z.maxLength(max));
export const path = text(4096);
export const discardedFiles = z.optional(
  z
    .array(z.object({ path: text(MAX_DISCARDED_PATH_LENGTH), isPrivate: z.boolean() }))
    .check(z.maxLength(MAX_DISCARDED_FILES)),
);
/** A message whose `op` field is `name`. */
export const op = <Name extends string, Shape extends z.core.$ZodShape>(name: Name, shape: Shape) =>
  z.object({ op: z.literal(name), ...shape });
