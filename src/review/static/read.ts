/** Reads a skill without running it. This side keeps the budget and the totals; `reader/` does all the looking. */
import type { CarriedFile } from '../../skill/snapshot.ts';
import { formatSize } from '../../units.ts';
import { type Finding, type Gap, SEVERITIES } from '../report.ts';
import { READING_LIMITS, type ReadingLimits } from './limits.ts';
import { type Outcome, type ReaderJail, ReaderProcess } from './reader-process.ts';

export interface Reading {
  findings: Omit<Finding, 'id' | 'context' | 'run' | 'source'>[];
  /** Those of which at least a part was looked at. */
  filesRead: number;
  gaps: Gap[];
  /** What the skill's own code reads from the environment. `hasDefault` if every read has a non-empty fallback. */
  variables: { name: string; hasDefault: boolean }[];
  /** The values of the hard-coded secrets, for masking any other text that is shown. */
  secrets: string[];
}

type Files = ReadonlyMap<string, CarriedFile>;
type FileOutcome = Outcome & { path: string };

const isDependency = (path: string): boolean => `/${path}`.includes('/node_modules/');

/** What says most about a skill comes first, so that padding cannot use up the budget before it. */
function turnOf(path: string): number {
  const isManifest = /(^|\/)(skill\.md|skill\.yaml|package\.json)$/i.test(path);
  const isScript = /\.([mc]?[jt]s|py|sh)$/i.test(path);
  return (isDependency(path) ? 3 : 0) + (isManifest ? 0 : isScript ? 1 : 2);
}

async function readInTurn(
  files: Files,
  jail: ReaderJail,
  signal: AbortSignal,
  limits: ReadingLimits,
): Promise<FileOutcome[]> {
  const outcomes: FileOutcome[] = [];
  const deadline = performance.now() + limits.totalMs;
  let bytesLeft = limits.totalBytes;
  let reader: ReaderProcess | undefined;
  try {
    const turns = Object.values(Object.groupBy(files, ([path]) => turnOf(path)));
    for (const [path, file] of turns.flatMap((turn) => turn ?? [])) {
      const bytes = file.bytes.subarray(0, limits.fileBytes);
      bytesLeft -= bytes.length;
      if (bytesLeft < 0 || performance.now() > deadline) break;
      reader ??= await ReaderProcess.start(limits, jail);
      signal.throwIfAborted();
      const { executable } = file;
      const isCut = bytes.length < file.bytes.length;
      const job = { path, executable, isDependency: isDependency(path), isCut, length: bytes.length };
      const outcome = await reader.read(job, bytes, signal);
      signal.throwIfAborted();
      if (outcome.failure) reader = undefined;
      outcomes.push({ path, ...outcome });
    }
  } finally {
    reader?.[Symbol.dispose]();
  }
  return outcomes;
}

function findingsOf(outcomes: FileOutcome[], limits: ReadingLimits): Reading['findings'] {
  const all = outcomes
    .flatMap(({ path, answer }) => answer?.findings.map((finding) => ({ ...finding, file: path })) ?? [])
    .sort((a, b) => SEVERITIES.indexOf(b.severity) - SEVERITIES.indexOf(a.severity));
  return [...Map.groupBy(all, ({ rule }) => rule).values()].flatMap((found) => found.slice(0, limits.findingsPerRule));
}

function gapsOf(outcomes: FileOutcome[], unread: number, limits: ReadingLimits): Gap[] {
  const all = outcomes.flatMap(({ path, answer, failure }) => {
    const stopped = failure
      ? [{ why: `${answer ? 'Read only in part' : 'Not read'}: ${failure}.`, matters: true }]
      : [];
    return [...(answer?.gaps ?? []), ...stopped].map((gap) => ({ what: path, ...gap }));
  });
  const gaps = all.slice(0, limits.gaps);
  const rest = all.slice(limits.gaps);
  if (rest.length > 0) {
    const matters = rest.some((gap) => gap.matters);
    gaps.push({ what: `${rest.length} more`, why: 'Not read in full, and too many to list.', matters });
  }
  if (unread > 0) {
    const why = `Not read: a review reads at most ${formatSize(limits.totalBytes)}, for ${limits.totalMs / 1000} s.`;
    gaps.push({ what: unread === 1 ? '1 more file' : `${unread} more files`, why, matters: true });
  }
  return gaps;
}

function variablesOf(outcomes: FileOutcome[]): Reading['variables'] {
  const reads = outcomes.flatMap(({ path, answer }) => (isDependency(path) ? [] : (answer?.variables ?? [])));
  return [...Map.groupBy(reads, ({ name }) => name)]
    .map(([name, same]) => ({ name, hasDefault: same.every(({ hasDefault }) => hasDefault) }))
    .sort((a, b) => (a.name < b.name ? -1 : 1));
}

/** Rejects with the reason of `signal`, or if no reader can be started. */
export async function readSkill(
  files: Files,
  jail: ReaderJail,
  signal: AbortSignal,
  limits = READING_LIMITS,
): Promise<Reading> {
  signal.throwIfAborted();
  const outcomes = await readInTurn(files, jail, signal, limits);
  return {
    findings: findingsOf(outcomes, limits),
    filesRead: outcomes.filter(({ answer }) => answer).length,
    gaps: gapsOf(outcomes, files.size - outcomes.length, limits),
    variables: variablesOf(outcomes),
    secrets: [...new Set(outcomes.flatMap(({ answer }) => answer?.secrets ?? []))],
  };
}
