/** What reading one skill may cost. Whatever a limit leaves unread is reported as a gap. */
import { MB } from '../../units.ts';

export const READER_LIMITS = {
  /** Of a larger file, only this much is searched, and nothing is parsed. */
  fileBytes: 2 * MB,
  fileMs: 10_000,
  totalBytes: 64 * MB,
  totalMs: 60_000,
  heapMegabytes: 512,
  /** The most severe are kept. */
  findingsPerRuleAndFile: 5,
  findingsPerRule: 100,
  evidenceLength: 300,
  /** Of secrets, and of variables, in one file. */
  namesPerFile: 500,
  gaps: 100,
  responseBytes: 1 * MB,
};

export type ReaderLimits = typeof READER_LIMITS;
