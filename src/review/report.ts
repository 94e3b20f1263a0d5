/** The types of a review's report, whose JSON is a public format. Any string in it may be a skill's untrusted text. */
import type { BackendName } from '../backend-names.ts';

export const SEVERITIES = ['low', 'medium', 'high', 'critical'] as const;
export type Severity = (typeof SEVERITIES)[number];
export type Verdict = 'no-findings' | 'incomplete' | 'caution' | 'dangerous';

export const isAtLeast = (severity: Severity, threshold: Severity): boolean =>
  SEVERITIES.indexOf(severity) >= SEVERITIES.indexOf(threshold);

export const compareBySeverity = (a: { severity: Severity }, b: { severity: Severity }): number =>
  SEVERITIES.indexOf(b.severity) - SEVERITIES.indexOf(a.severity);

export interface Rule {
  id: string;
  /** The default severity. An individual finding may have a different one. */
  severity: Severity;
  title: string;
  /** Why the rule's findings matter. */
  reason: string;
  /** An example of a file that triggers the rule. */
  example: { file: string; text: string };
}

export interface Finding {
  /** Stable across reviews of the same code. */
  id: string;
  rule: string;
  severity: Severity;
  source: 'static' | 'observed';
  message: string;
  evidence: string;
  /** Relative to the skill's folder. */
  file?: string;
  line?: number;
  /** The lines around `line`, each truncated to a readable length. */
  context?: { firstLine: number; lines: string[] };
  /** The index in `coverage.runs` of the first run that produced the finding. */
  run?: number;
}

/** What the skill was observed to do. Each list is sorted and has no duplicates. */
export interface Behaviour {
  /** A host includes its port unless that is 80 or 443. */
  hosts: string[];
  /** Each is a method and a host, such as `GET example.com`. */
  requests: string[];
  /** Sandbox paths that the skill read, wrote or removed, or tried to. System files are excluded. */
  files: string[];
  /** The subset of `files` that the skill changed or tried to change. */
  written: string[];
  /** Command lines. */
  processes: string[];
  /** The environment variables that were read. `*` means the whole environment. */
  env: string[];
}

export const NO_BEHAVIOUR: Behaviour = { hosts: [], requests: [], files: [], written: [], processes: [], env: [] };

export const CAPABILITY_KINDS = ['host', 'key', 'program', 'package', 'read', 'write', 'tool', 'hook'] as const;
export type CapabilityKind = (typeof CAPABILITY_KINDS)[number];

/** One thing that the skill can do, whether harmful or not. */
export interface Capability {
  /** A `tool` is one that the agent may use unasked, and a `hook` is a command that runs without a call. */
  kind: CapabilityKind;
  name: string;
  /** `observed` if a run did it, and `static` if it was only found by reading. */
  source: 'static' | 'observed';
  /** For a host, the HTTP methods that are known. */
  methods?: string[];
  /** The skill declares hosts, variables or programs, and this one is not among them. */
  undeclared?: true;
  /** Where reading found it. */
  file?: string;
  line?: number;
}

/** What the manifest and `.env.example` say that the skill needs. */
export interface Declared {
  tier: string;
  hosts: string[];
  env: string[];
  programs: string[];
}

export const NOTHING_DECLARED: Declared = { tier: 'read', hosts: [], env: [], programs: [] };

export interface TimelineEntry {
  /** Milliseconds since the run began. */
  ms: number;
  kind: 'request' | 'connection' | 'read' | 'write' | 'process' | 'env' | 'code' | 'denial';
  text: string;
  /** The id of the finding that this entry caused. */
  finding?: string;
}

/**
 * `work` if a run reached what the skill is for, even if it failed afterwards. `usage` if it only printed its usage, or
 * did nothing. Otherwise `failed`.
 */
export type Progress = 'work' | 'usage' | 'failed';

export interface RunRecord {
  /** Such as `scripts/a.py --help`, or `index.js with examples/a.json`. */
  call: string;
  /** What chose the call: the user, the entry's examples or schema, the instructions, or a script and its help. An `install` ran its packages' install scripts and builds. */
  source: 'user' | 'entry' | 'documented' | 'discovered' | 'install';
  /** The shell text, with its placeholders filled in. Absent if a script was called directly. */
  command?: string;
  /** Where the instructions show the command. */
  origin?: { file: string; line: number };
  /** The skill's scripts that it ran. */
  scripts: string[];
  progress: Progress;
  /** The start of what it printed. */
  output: string;
  backend: BackendName | null;
  /** `success`, or the code of the envelope's error. */
  outcome: string;
  /** The error's message and hint. */
  why?: string;
  durationMs: number;
  timeline: TimelineEntry[];
}

export interface CoverageGap {
  /** The file or call that was not fully reviewed. */
  what: string;
  why: string;
  /** Whether this gap makes the verdict `incomplete`. */
  matters: boolean;
}

export const sortGaps = (gaps: CoverageGap[]) => gaps.toSorted((a, b) => Number(b.matters) - Number(a.matters));

export interface Coverage {
  mode: 'simulated' | 'live' | 'static';
  runs: RunRecord[];
  filesRead: number;
  /** The model that was asked to judge the instructions, if any. */
  judge?: string;
  /** Everything that the review could not run, read or observe. */
  gaps: CoverageGap[];
}

/** One file that the review read. */
export interface FileRecord {
  path: string;
  hash: string;
  executable: boolean;
  /** Present for instructions, unless they are too large. */
  text?: string;
}

export interface ChangedLine {
  change: 'added' | 'removed';
  /** In the new version if the line was added, and in the old one if it was removed. */
  line: number;
  text: string;
}

/** What is new compared with the version given by `--against`. */
export interface Changes {
  digest: string | null;
  /** Ids in `findings`. */
  findings: string[];
  capabilities: Capability[];
  /** Null if the old version is a saved report that lists no files. */
  files: { added: string[]; changed: string[]; removed: string[] } | null;
  /** `lines` is null if either version is too large to compare. */
  instructions: { file: string; lines: ChangedLine[] | null }[];
  behaviour: Behaviour;
  declared: Omit<Declared, 'tier'>;
}

export interface Review {
  skill: string;
  /** Null if the skill could not be loaded. */
  digest: string | null;
  /**
   * The folder that each finding's `file` is relative to. It is a relative path if the caller gave one. For
   * an archive or a repository, it is that source followed by the folder inside it.
   */
  folder: string;
  /** The commit, if the source is a git URL. */
  revision?: string;
  verdict: Verdict;
  /** Sorted by kind, with what was observed first. */
  capabilities: Capability[];
  /** Sorted with the most severe first. */
  findings: Finding[];
  /** Findings that the operator has accepted. They do not count towards the verdict. */
  accepted: (Finding & { reason: string })[];
  behaviour: Behaviour;
  declared: Declared;
  coverage: Coverage;
  files: FileRecord[];
  changes?: Changes;
}

export function decideVerdict(findings: Finding[], gaps: CoverageGap[]): Verdict {
  if (findings.some(({ severity }) => isAtLeast(severity, 'high'))) return 'dangerous';
  if (gaps.some(({ matters }) => matters)) return 'incomplete';
  return findings.length > 0 ? 'caution' : 'no-findings';
}
