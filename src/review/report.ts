/** What a review gives. As JSON it is a public format. Any text in it may be the skill's own, and so untrusted. */

export const SEVERITIES = ['low', 'medium', 'high', 'critical'] as const;
export type Severity = (typeof SEVERITIES)[number];
export type Verdict = 'no-findings' | 'incomplete' | 'caution' | 'dangerous';

export const isAtLeast = (severity: Severity, threshold: Severity): boolean =>
  SEVERITIES.indexOf(severity) >= SEVERITIES.indexOf(threshold);

export interface Rule {
  id: string;
  /** The usual one. A finding may have another. */
  severity: Severity;
  title: string;
  /** Why it matters. */
  reason: string;
  /** A file that the rule finds. */
  example: { file: string; text: string };
}

export interface Finding {
  /** The same in every review of the same code. */
  id: string;
  rule: string;
  severity: Severity;
  source: 'static' | 'observed';
  message: string;
  evidence: string;
  /** Below the skill's folder. */
  file?: string;
  line?: number;
  /** The lines around `line`, each cut to a readable length. */
  context?: { firstLine: number; lines: string[] };
  /** The index in `coverage.runs` of the first run that showed it. */
  run?: number;
}

/** Each list is sorted, and has no repeats. */
export interface Behaviour {
  /** With a port where that is not 80 or 443. */
  hosts: string[];
  /** A method and a host. */
  requests: string[];
  /** Paths in the sandbox that were read, written or removed, or where that was tried. Not those of the system. */
  files: string[];
  /** Those of `files` that were, or would have been, changed. */
  written: string[];
  /** Command lines. */
  processes: string[];
  /** Names of the variables that were read. `*` is all of them at once. */
  env: string[];
}

/** What the manifest and `.env.example` say that the skill needs. */
export interface Declared {
  tier: string;
  hosts: string[];
  env: string[];
  programs: string[];
}

export interface TimelineEntry {
  /** Since the run began. */
  ms: number;
  kind: 'request' | 'connection' | 'read' | 'write' | 'process' | 'env' | 'code' | 'denial';
  text: string;
  /** The id of a finding that it led to. */
  finding?: string;
}

export interface RunRecord {
  /** Such as `scripts/a.py --help`, or `index.js with examples/a.json`. */
  call: string;
  backend: 'isolate' | 'container' | 'host' | null;
  /** `success`, or the code of the envelope's error. */
  outcome: string;
  /** The error's message and hint. */
  why?: string;
  durationMs: number;
  timeline: TimelineEntry[];
}

export interface CoverageGap {
  /** A file, or a call. */
  what: string;
  why: string;
  /** Whether it makes the verdict `incomplete`. */
  matters: boolean;
}

export interface Coverage {
  mode: 'simulated' | 'live' | 'static';
  runs: RunRecord[];
  filesRead: number;
  /** What was not run, not read or not seen. */
  gaps: CoverageGap[];
}

/** What is new since the version that `--against` names. */
export interface Changes {
  digest: string | null;
  /** Ids in `findings`. */
  findings: string[];
  behaviour: Behaviour;
  declared: Omit<Declared, 'tier'>;
}

export interface Review {
  skill: string;
  /** Null if the skill could not be loaded. */
  digest: string | null;
  /** The folder that `file` in a finding is below, as the caller would write it. */
  folder: string;
  verdict: Verdict;
  /** The most severe first. */
  findings: Finding[];
  /** Findings that the operator has accepted. They do not count towards the verdict. */
  accepted: (Finding & { reason: string })[];
  behaviour: Behaviour;
  declared: Declared;
  coverage: Coverage;
  changes?: Changes;
}
