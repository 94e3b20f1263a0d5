/**
 * The host writes a job to the reader's stdin: the length of its JSON in four bytes, the JSON, and the file's bytes.
 * The reader answers with lines of JSON. It answers before it parses too, so that a file which kills a parser still
 * gives what a search of its text found.
 */
import * as z from 'zod/mini';
import { SEVERITIES } from '../report.ts';
import { STATIC_RULES } from '../rules/static.ts';
import { READER_LIMITS } from './limits.ts';

export interface ReadRequest {
  path: string;
  executable: boolean;
  /** Whether it is in a bundled package, rather than the skill's own. */
  isDependency: boolean;
  /** Whether the file is longer than the bytes that follow. */
  isTruncated: boolean;
  length: number;
}

const text = (length: number) => z.string().check(z.maxLength(length));
const list = <Item extends z.ZodMiniType>(item: Item) => z.array(item).check(z.maxLength(READER_LIMITS.namesPerFile));

export const response = z.object({
  findings: list(
    z.object({
      rule: z.enum(STATIC_RULES.map(({ id }) => id)),
      severity: z.enum(SEVERITIES),
      message: text(300),
      evidence: text(READER_LIMITS.evidenceLength),
      line: z.optional(z.int().check(z.positive())),
    }),
  ),
  gaps: list(z.object({ why: text(300), matters: z.boolean() })),
  variables: list(z.object({ name: z.string().check(z.regex(/^[A-Za-z_]\w{0,127}$/)), hasDefault: z.boolean() })),
  secrets: list(text(256)),
  /** Each answer replaces the one before it. */
  isLast: z.boolean(),
});

export type ReadResponse = z.infer<typeof response>;
