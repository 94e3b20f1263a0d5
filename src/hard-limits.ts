/** Limits that no policy can change. They are far above normal use, and exist to protect the host. */
import { KB, MB } from './units.ts';

export const HARD_LIMITS = {
  /** The total size of a skill's files. */
  skillBytes: 256 * MB,
  /** The number of files and directories in a skill. */
  skillEntries: 50_000,
  /** The size of an archive or a git download, and the time allowed to fetch and unpack it. */
  sourceBytes: 512 * MB,
  sourceMs: 5 * 60_000,
  /** The size of `skill.yaml` or of the frontmatter of `SKILL.md`, before and after its aliases are expanded. */
  manifestBytes: 128 * KB,
  manifestTokens: 20_000,
  policyBytes: 1 * MB,
  /** `input`, as JSON. */
  inputBytes: 16 * MB,
  stdinBytes: 64 * MB,
  /** The total size of all arguments. */
  argumentBytes: 1 * MB,
  /** The nesting depth of arrays and objects in an input, a result or a manifest. */
  nesting: 128,
  /** A path inside the sandbox. */
  pathBytes: 1024,
  /** The depth of nested calls and fallbacks below the root call. */
  callDepth: 4,
  /** The questions about unlisted hosts in one call, with its retries and nested calls, and the wait for each answer. */
  hostQuestions: 5,
  hostAnswerMs: 10 * 60_000,
  /** The number of denials of each kind, and of events of each type, that one call records. */
  denials: 100,
  events: 10_000,
} as const;
