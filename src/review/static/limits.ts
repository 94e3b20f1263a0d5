/** Resource limits for the static analysis of one skill. Whatever they leave unread is reported as a coverage gap. */
import { MB } from '../../units.ts';

export const READER_LIMITS = {
  /** A larger file is searched as text up to this size, and is not parsed. */
  fileBytes: 2 * MB,
  fileMs: 10_000,
  totalBytes: 64 * MB,
  totalMs: 60_000,
  heapMegabytes: 512,
  /** These two are for all of a skill's archives together. */
  archiveBytes: 64 * MB,
  archiveMembers: 10_000,
  archiveDepth: 3,
  /** When there are more findings than this, the most severe ones are kept. */
  findingsPerRuleAndFile: 5,
  findingsPerRule: 100,
  evidenceLength: 300,
  /** The maximum number of secrets, of variables, of capabilities and of snippets reported for one file. */
  namesPerFile: 500,
  /** Longer code in a Markdown file is read, but not run. */
  snippetLength: 8000,
  /** The total length of the snippets that are reported for one file. */
  snippetsLength: 100_000,
  gaps: 100,
  responseBytes: 1 * MB,
};

export type ReaderLimits = typeof READER_LIMITS;
