/**
 * Analyzes a skill's files without running them. This host-side module enforces the limits and merges the results; the
 * analysis itself runs in a jailed process (`reader/`).
 */
import { pluralize } from '../../display-text.ts';
import { isManifestName } from '../../skill/manifest.ts';
import { formatSize } from '../../units.ts';
import type { ReviewedFile, ReviewedFiles } from '../files.ts';
import { type Capability, type CoverageGap, compareBySeverity, type Finding } from '../report.ts';
import { READER_LIMITS, type ReaderLimits } from './limits.ts';
import type { ReadResponse } from './protocol.ts';
import { type ReaderJail, ReaderProcess, type ReadOutcome } from './reader-process.ts';

export interface StaticAnalysis {
  findings: Omit<Finding, 'id' | 'context' | 'run' | 'source'>[];
  /** The number of files that were analyzed at least in part. */
  filesRead: number;
  gaps: CoverageGap[];
  /** The variables that the skill's own code reads. `hasDefault` means that every read has a non-empty fallback. */
  variables: { name: string; hasDefault: boolean }[];
  capabilities: Capability[];
  /** The code and the links of each Markdown file, by path. */
  documents: Map<string, Pick<ReadResponse, 'snippets' | 'links' | 'hasMoreCommands'>>;
  /** The values of hard-coded secrets, so that they can be redacted from the rest of the report. */
  secrets: string[];
}

type FileOutcome = ReadOutcome & { path: string; isEmpty: boolean };

const isDependency = (path: string): boolean =>
  /(^|\/)(node_modules|site-packages)\/|\.(whl|egg)!\/|\.tgz!\/package\//.test(path);

const SUMMARY_LENGTH = 1500;
/** The host searches all that a report quotes for each of them. */
const MAX_SECRETS = 1000;

function readManifestText(files: ReviewedFiles, { fileBytes }: ReaderLimits): string {
  const manifests = [...files].filter(([path]) => isManifestName(path));
  return manifests.map(([, { bytes }]) => bytes.toString('utf8', 0, fileBytes / 8)).join('\n');
}

const isScript = (path: string): boolean => /\.([mc]?[jt]s|py|sh)$/i.test(path);

/** Lower values are read first, so that a skill cannot hide its code by using up the budget with padding. */
function priorityOf(path: string): number {
  const isManifest = /(^|\/)(skill\.md|skill\.yaml|\.?(package|plugin|hooks|mcp|settings)\.json)$/i.test(path);
  return (isDependency(path) ? 3 : 0) + (isManifest ? 0 : isScript(path) ? 1 : 2);
}

/** Keeps only the findings of a file such as `.env`, and quotes them from the copy that has no values. */
function omitValues(response: ReadResponse | undefined, { bytes }: ReviewedFile): ReadResponse | undefined {
  if (!response) return undefined;
  const lines = bytes.toString().split('\n');
  const findings = response.findings.map((found) => ({ ...found, evidence: lines[(found.line ?? 1) - 1] ?? '' }));
  return { ...response, findings, capabilities: [], snippets: [], links: [], hasMoreCommands: false };
}

function collectFindings(outcomes: FileOutcome[], limits: ReaderLimits): StaticAnalysis['findings'] {
  const all = outcomes
    .flatMap(({ path, response }) => response?.findings.map((finding) => ({ ...finding, file: path })) ?? [])
    .sort(compareBySeverity);
  return [...Map.groupBy(all, ({ rule }) => rule).values()].flatMap((found) => found.slice(0, limits.findingsPerRule));
}

function collectGaps(outcomes: FileOutcome[], unread: number, limits: ReaderLimits): CoverageGap[] {
  const all = outcomes.flatMap(({ path, response, failure, isEmpty }) => {
    const gaps = [...(response?.gaps ?? [])];
    if (failure)
      gaps.push({ why: `${response && !isEmpty ? 'Read only in part' : 'Not read'}: ${failure}.`, matters: true });
    return gaps.map((gap) => ({ what: path, ...gap }));
  });
  const gaps = all.slice(0, limits.gaps);
  const rest = all.slice(limits.gaps);
  if (rest.length > 0) {
    const matters = rest.some((gap) => gap.matters);
    gaps.push({ what: `${rest.length} more`, why: 'Not read in full, and too many to list.', matters });
  }
  if (unread > 0) {
    const why = `Not read: a review reads at most ${formatSize(limits.totalBytes)}, for ${limits.totalMs / 1000} s.`;
    gaps.push({ what: pluralize(unread, 'more file'), why, matters: true });
  }
  return gaps;
}

function collectVariables(outcomes: FileOutcome[]): StaticAnalysis['variables'] {
  const reads = outcomes.flatMap(({ path, response }) => (isDependency(path) ? [] : (response?.variables ?? [])));
  return [...Map.groupBy(reads, ({ name }) => name)]
    .map(([name, same]) => ({ name, hasDefault: same.every(({ hasDefault }) => hasDefault) }))
    .sort((a, b) => (a.name < b.name ? -1 : 1));
}

/** The reader can open no file, so it is sent the scripts that a file may import, and the instructions. */
async function startReader(files: ReviewedFiles, limits: ReaderLimits, jail: ReaderJail): Promise<ReaderProcess> {
  const reader = await ReaderProcess.start(limits, jail);
  let bytesLeft = limits.totalBytes / 4;
  for (const [path, { bytes, executable }] of files) {
    const isShared = executable || isScript(path) || isManifestName(path) || /\.md$/i.test(path);
    if (!isShared || isDependency(path) || bytes.length > Math.min(limits.fileBytes, bytesLeft)) continue;
    bytesLeft -= bytes.length;
    reader.share(path, bytes);
  }
  return reader;
}

/** Rejects if `signal` aborts, or if the reader process cannot be started. */
export async function analyzeStatically(
  files: ReviewedFiles,
  jail: ReaderJail,
  signal: AbortSignal,
  limits = READER_LIMITS,
): Promise<StaticAnalysis> {
  signal.throwIfAborted();
  const outcomes: FileOutcome[] = [];
  const deadline = performance.now() + limits.totalMs;
  let bytesLeft = limits.totalBytes;
  const manifest = readManifestText(files, limits);
  const summary = manifest.slice(0, SUMMARY_LENGTH);
  let reader: ReaderProcess | undefined;
  try {
    for (const [path, file] of [...files].sort(([a], [b]) => priorityOf(a) - priorityOf(b))) {
      const content = file.privateBytes ?? file.bytes;
      const bytes = content.subarray(0, limits.fileBytes);
      bytesLeft -= bytes.length;
      if (bytesLeft < 0 || performance.now() > deadline) break;
      reader ??= await startReader(files, limits, jail);
      signal.throwIfAborted();
      const { executable } = file;
      const isTruncated = bytes.length < content.length;
      // An agent obeys a file that the manifest names, even one in a package's folder.
      const request = {
        path,
        executable,
        isDependency: isDependency(path) && !manifest.includes(path),
        summary,
        isTruncated,
        length: bytes.length,
      };
      const outcome = await reader.read(request, bytes, signal);
      signal.throwIfAborted();
      if (outcome.failure) reader = undefined;
      const response = file.privateBytes ? omitValues(outcome.response, file) : outcome.response;
      outcomes.push({ path, response, failure: outcome.failure ?? file.unread, isEmpty: bytes.length === 0 });
    }
  } finally {
    reader?.[Symbol.dispose]();
  }
  const secrets = [...new Set(outcomes.flatMap(({ response }) => response?.secrets ?? []))];
  const gaps = collectGaps(outcomes, files.size - outcomes.length, limits);
  if (secrets.length > MAX_SECRETS) {
    const why = `Only the first ${MAX_SECRETS} are masked wherever the report quotes the skill.`;
    gaps.push({ what: `${secrets.length} hard-coded secrets`, why, matters: true });
  }
  return {
    findings: collectFindings(outcomes, limits),
    filesRead: outcomes.filter(({ response, failure, isEmpty }) => response && !(failure && isEmpty)).length,
    gaps,
    variables: collectVariables(outcomes),
    capabilities: outcomes.flatMap(
      ({ path, response }) => response?.capabilities.map((found) => ({ ...found, source: 'static', file: path })) ?? [],
    ),
    documents: new Map(
      outcomes.flatMap(({ path, response }) =>
        response && (response.snippets.length + response.links.length > 0 || response.hasMoreCommands)
          ? [[path, response]]
          : [],
      ),
    ),
    secrets: secrets.slice(0, MAX_SECRETS),
  };
}
