/**
 * The interface between the process backend and the tool that isolates its processes, Docker or bubblewrap. A driver starts
 * the agent in a sandbox that has no network and the directories of `layout.ts`, and limits its resources.
 */
import type { Workspace } from '../../broker/workspace/workspace.ts';
import type { SandboxError } from '../../errors.ts';
import type { FairSemaphoreOptions } from '../../fair-semaphore.ts';
import type { Hint } from '../../hints.ts';
import type { Archive } from '../../packages/cache.ts';
import type { Limits } from '../../policy/limits.ts';
import type { PolicySettings } from '../../policy/settings.ts';
import { MB } from '../../units.ts';
import type { AgentChannel } from './agent-channel.ts';
import type { WritableMount } from './layout.ts';

/** The memory that a sandbox gets on top of `limits.memory`, for the agent and the driver's own processes. */
export const AGENT_BYTES = 128 * MB;
/** The processes and threads that a sandbox gets on top of `limits.processes`, for the same purpose. */
export const AGENT_TASKS = 24;

export interface ProcessOptions extends FairSemaphoreOptions {
  /** The maximum number of calls that run at once. */
  size: number;
  /** Whether more calls will come, so that spare sandboxes are worth starting. */
  isLongLived: boolean;
  /** The state directory, where installed packages are cached. */
  state: string;
}

/** The part of a policy that is fixed when a sandbox starts. */
export interface SandboxSettings extends Pick<PolicySettings, 'native' | 'container' | 'dependencies'> {
  limits: Pick<Limits, 'memory' | 'disk' | 'files' | 'processes'>;
}

/** Those of the `strict` preset, for a sandbox that starts before any policy has been loaded. */
export const DEFAULT_SETTINGS: SandboxSettings = {
  limits: { memory: 256 * MB, disk: 64 * MB, files: 10_000, processes: 64 },
  container: { image: 'skill-sandbox:1' },
  dependencies: { pip: [], npm: [] },
};

export interface Driver {
  readonly wording: DriverWording;
  /** Whether the driver mounts installed packages from `SandboxConfig.packagesDir`. Otherwise `load` gets an archive. */
  readonly bindsPackages?: boolean;
  /** Whether the driver takes `SandboxConfig.overlayOf`. */
  readonly mountsOverlays?: boolean;
  /** How many spare sandboxes of one kind a long-lived host keeps. */
  readonly sparesPerKey: number;
  /**
   * Returns an id for the programs and libraries that a sandbox would have. Installed packages are cached under it.
   * A missing image is built, or is an error if `mayBuild` is false.
   */
  resolveImage(settings: SandboxSettings, options?: { mayBuild: boolean }): Promise<string>;
  /** The host's files and folders that a sandbox gets its programs from. A copy of a workspace must not skip them. */
  listHostPaths?(settings: SandboxSettings): Promise<string[]>;
  createTemplate(config: SandboxConfig): Promise<SandboxTemplate>;
  /** Puts a skill's files in a form that any number of sandboxes can be given without handling each file. */
  storeSkill(files: Iterable<LoadedFile>): Promise<StoredSkill>;
  probe(signal?: AbortSignal): Promise<void>;
  /** Resolves once every sandbox is gone. */
  close(): Promise<void>;
}

export interface SandboxTemplate {
  /** Sandboxes with equal keys are interchangeable. Without a key, one cannot be started in advance. */
  key: string | undefined;
  /** Returns a new sandbox, which is still starting. A failure rejects its `ready`. */
  start(): DriverSandbox;
}

/** It has either `dir`, for `SandboxConfig.skillDir`, or `archive`, for `load`. */
export interface StoredSkill {
  dir?: string;
  archive?: Archive;
  remove?(): void;
}

/** The parts of error messages that depend on the driver. */
export interface DriverWording {
  /** What one sandbox is called. */
  sandbox: string;
  missingLibraryHint: string;
  /** Says how to make a program available. Returns undefined if the sandbox has it, so that the cause is another. */
  suggestProgram(name: string, settings: PolicySettings): Promise<Hint | undefined>;
}

export interface SandboxConfig {
  image: string;
  settings: SandboxSettings;
  /** The host's state directory, which no mount may show. */
  stateDir: string;
  /** The space that the skill's files and its dependencies need once unpacked. */
  loadBytes: number;
  /** A directory on the host, to mount read-only. Any user may read it, but not its parents. */
  packagesDir?: string;
  /** A stored skill's directory, to mount in the same way. */
  skillDir?: string;
  /** Whether a review will trace the run. */
  isTraced?: boolean;
  /** The workspace's roots, at their paths on the host. They are mounted last, over whatever is there. */
  workspace?: WritableMount[];
  /** In place of `workspace`, which is empty until a copy is sent: shows this workspace through an overlay. */
  overlayOf?: Workspace;
}

/** `path` is absolute, and in one of `LOADED_DIRS`. No path leads through a link. */
export type LoadedFile = { path: string; bytes: Buffer; mode: number } | { path: string; target: string };

export interface DriverSandbox {
  /** Resolves once the agent's process is starting, and the host is free to do other work. */
  readonly launched: Promise<void>;
  /** Resolves once the agent waits for its job. Rejects with a `SandboxError` if the sandbox cannot start. */
  readonly ready: Promise<AgentChannel>;
  /** Resolves once the sandbox is unusable, with a phrase for `interruptedError`, such as "was removed". */
  readonly lost: Promise<string>;
  /** Resolves once the overlay is mounted, or with the reason why it cannot be. The sandbox is then unusable. */
  readonly overlayRefusal?: Promise<string | undefined>;
  /** For the caller: what the driver could not enforce, where a call can do without it. */
  readonly warnings: string[];
  /** Once it is ready: where its programs are installed outside the usual directories. A review ignores reads there. */
  readonly installationPaths?: string[];
  /** Puts the files where the skill cannot change them. Returns an upper bound on the CPU time that this took. */
  load(files: Iterable<LoadedFile>, archives: { dependencies?: Archive; skill?: Archive }): Promise<number>;
  /** Throws if no skill may run here, given whether the agent found itself under a seccomp filter. */
  assertConfined(hasSeccomp: boolean): void;
  /** Measures the whole sandbox from outside, at least once a second. */
  sampleUsage(signal: AbortSignal): AsyncIterable<UsageSample>;
  interruptedError(cause: string): SandboxError;
  /** A spare must not keep the host's process alive. A sandbox that never does so needs no such method. */
  setSpare?(isSpare: boolean): void;
  /** Kills every process, and ignores whatever the agent still sends. It may be called more than once. */
  remove(): void;
}

export interface UsageSample {
  /** The total since the sandbox started. */
  cpuMs: number;
  memoryBytes: number;
  /** The files in the writable directories, from a driver that cannot have the kernel limit them. */
  files?: number;
}
