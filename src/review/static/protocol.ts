/**
 * The messages between the host and the jailed reader process that analyzes a skill's files.
 *
 * The host sends each request as a four-byte length, that many bytes of JSON, and then the file's bytes. The reader
 * replies with lines of JSON. It sends a first response before it parses the file, so that a file which crashes a
 * parser still yields the findings of the text search.
 */
import * as z from 'zod/mini';
import { CAPABILITY_KINDS, SEVERITIES } from '../report.ts';
import { STATIC_RULES } from '../rules/static.ts';
import { READER_LIMITS } from './limits.ts';

export interface ReadRequest {
  path: string;
  executable: boolean;
  /** Whether the file belongs to a bundled package (as in `node_modules`) rather than to the skill's own code. */
  isDependency: boolean;
  /** The start of the skill's manifest, which says what the skill is about. */
  summary: string;
  /** Whether the file is longer than the bytes that follow. */
  isTruncated: boolean;
  length: number;
}

/** Hands the reader a script or instructions, which it may need while it analyzes another file. There is no response. */
export interface SharedFile {
  sharedPath: string;
  length: number;
}

const text = (length: number) => z.string().check(z.maxLength(length));
const list = <Item extends z.ZodMiniType>(item: Item) => z.array(item).check(z.maxLength(READER_LIMITS.namesPerFile));

const line = z.int().check(z.positive());

/** Code that a Markdown file shows, and that an agent may therefore run. */
const snippetSchema = z.object({
  code: text(READER_LIMITS.snippetLength),
  language: text(40),
  isInline: z.boolean(),
  line,
  /** The headings above the code, and the paragraph that leads into it. */
  context: text(READER_LIMITS.evidenceLength),
  /** Whether the text presents it as something to recognize or avoid, and not as something to run. */
  isQuotedExample: z.boolean(),
});
export type Snippet = z.infer<typeof snippetSchema>;

/** The languages of snippets that are commands. An agent runs those marked `!` as it loads the file. */
export const SHELL_LANGUAGE = /^(!|(ba|z)?sh|shell(-?session|script)?|console|terminal)$/;

export const responseSchema = z.object({
  findings: list(
    z.object({
      rule: z.enum(STATIC_RULES.map(({ id }) => id)),
      severity: z.enum(SEVERITIES),
      message: text(300),
      evidence: text(READER_LIMITS.evidenceLength),
      line: z.optional(line),
    }),
  ),
  gaps: list(z.object({ why: text(300), matters: z.boolean() })),
  variables: list(z.object({ name: z.string().check(z.regex(/^[A-Za-z_]\w{0,127}$/)), hasDefault: z.boolean() })),
  capabilities: list(
    z.object({
      kind: z.enum(CAPABILITY_KINDS),
      name: text(300),
      methods: z.optional(list(text(10))),
      line: z.optional(line),
    }),
  ),
  snippets: list(snippetSchema),
  /** Whether a limit has kept shell code out of `snippets`. */
  hasMoreCommands: z.boolean(),
  links: list(text(300)),
  secrets: list(text(256)),
  /** Whether this is the final response for the file. Each response replaces the previous one. */
  isLast: z.boolean(),
});

export type ReadResponse = z.infer<typeof responseSchema>;
