/** Bounds that no policy changes. They are far above real use, and protect the host rather than ration a skill. */
import { KB, MB } from './units.ts';

export const HARD_LIMITS = {
  /** All carried files of a skill together. */
  skillBytes: 256 * MB,
  /** Carried files and folders. */
  skillEntries: 50_000,
  /** An archive as it is on disk, or what git downloads, and the time to fetch and unpack either. */
  sourceBytes: 512 * MB,
  sourceMs: 5 * 60_000,
  /** `skill.yaml`, or the frontmatter of `SKILL.md`, also once its aliases are expanded. */
  manifestBytes: 128 * KB,
  manifestTokens: 20_000,
  policyBytes: 1 * MB,
  /** `input`, as JSON. */
  inputBytes: 16 * MB,
  stdinBytes: 64 * MB,
  /** All arguments together. */
  argumentBytes: 1 * MB,
  /** Arrays and objects inside each other, in an input, a result or a manifest. */
  nesting: 128,
  /** A path inside the sandbox. */
  pathBytes: 1024,
  /** Calls inside each other below the first, fallbacks included. */
  callDepth: 4,
  /** What one call may add to `meta.denials`, and to the event stream. */
  denials: 100,
  events: 10_000,
} as const;
