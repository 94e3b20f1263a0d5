/** Holds a container to its limits from outside, by the host's clock and the engine's figures. */

import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import { SandboxError } from '../../errors.ts';
import { parseJson } from '../../json.ts';
import { type LimitName, type Limits, limitError } from '../../policy/limits.ts';
import type { Usage } from '../backend.ts';
import type { Container } from './drivers/docker/container.ts';
import { AGENT_BYTES } from './drivers/docker/container-options.ts';

const LIMIT_PHRASES: Partial<Record<LimitName, string>> = {
  timeout: 'The skill ran for longer than',
  cpu: 'The skill used more processor time than',
  memory: 'The skill needed more memory than',
  processes: 'The skill tried to have more processes and threads than',
  disk: "The call's files would be larger than",
  files: 'The call would have more files and folders than',
  output: "The skill's output is larger than",
};
export const limitExceededError = (name: LimitName, limits: Limits): SandboxError =>
  limitError(name, limits, String(LIMIT_PHRASES[name]));

/** The engine samples once a second, so a shorter call has nothing to learn from it. */
const FIRST_SAMPLE_DELAY_MS = 300;
/** Starting and loading are no part of the skill's time, and must end all the same. */
const transferMs = ({ disk }: Limits) => 60_000 + disk / 5000;

/** How many seconds may pass without figures. They come each second, but a loaded engine falls well behind. */
const MAX_SILENT_SECONDS = 20;

const unwatched = () =>
  new SandboxError(
    'INTERRUPTED',
    'The container was stopped, as the Docker engine did not say how much processor time it uses.',
    'The skill may have done part of its work. Check that the engine is running and not overloaded, and call again if that is safe.',
  );
const ONLY_KERNEL_CAP =
  "The Docker engine does not say how much memory the container's processes use, so limits.memory was enforced only by the kernel's cap, which is higher.";

interface Stats {
  cpu_stats?: { cpu_usage?: { total_usage?: number } };
  memory_stats?: { stats?: { anon?: number; total_rss?: number } };
}

export class LimitMonitor implements Disposable {
  /** By the engine, and so with the agent's share. */
  readonly usage: Usage = { cpuMs: 0, peakMemoryBytes: 0 };
  readonly #limits: Limits;
  readonly #stop: (error: SandboxError) => void;
  readonly #warn: (message: string) => void;
  readonly #ended = new AbortController();
  #timer: NodeJS.Timeout;
  #watchdog: NodeJS.Timeout | undefined;
  #silentSeconds = 0;

  constructor(limits: Limits, stop: (error: SandboxError) => void, warn: (message: string) => void) {
    this.#limits = limits;
    this.#stop = stop;
    this.#warn = warn;
    this.#timer = this.#allow(transferMs(limits));
  }

  /** `cpuMs` is what the container had used before the skill began. */
  start(container: Container, cpuMs: number): void {
    if (this.#ended.signal.aborted) return;
    clearTimeout(this.#timer);
    this.#timer = this.#allow(this.#limits.timeout);
    // Counted in ticks, so that a pause of the host's own is not held against the engine.
    this.#watchdog = setInterval(() => {
      if (++this.#silentSeconds > MAX_SILENT_SECONDS) this.#stop(unwatched());
    }, 1000);
    this.#follow(container, cpuMs).catch(() => {
      if (!this.#ended.signal.aborted) container.remove();
    });
  }

  [Symbol.dispose](): void {
    clearTimeout(this.#timer);
    clearInterval(this.#watchdog);
    this.#ended.abort();
  }

  #allow(ms: number): NodeJS.Timeout {
    return setTimeout(() => this.#stop(limitExceededError('timeout', this.#limits)), ms);
  }

  /** Throws if the figures stop coming, since a container must not run on unwatched. */
  async #follow(container: Container, before: number): Promise<never> {
    const [{ signal }, { usage }, limits, startedAt] = [this.#ended, this, this.#limits, performance.now()];
    await sleep(FIRST_SAMPLE_DELAY_MS, undefined, { signal });
    for await (const line of createInterface({ input: await container.stats(signal) })) {
      const { cpu_stats: cpu, memory_stats: memory }: Stats = parseJson(line);
      signal.throwIfAborted();
      // A running container has used some of each, so a zero is no figure either.
      const cpuNs = cpu?.cpu_usage?.total_usage ?? 0;
      const bytes = memory?.stats?.anon ?? memory?.stats?.total_rss ?? 0;
      // Nothing else bounds processor time from outside, so a sample without it counts as none.
      if (!cpuNs) continue;
      this.#silentSeconds = 0;
      if (!bytes) this.#warn(ONLY_KERNEL_CAP);
      usage.cpuMs = Math.max(usage.cpuMs, Math.round(cpuNs / 1e6 - before));
      // Shared memory is left to the kernel's cap. From here it looks like files, for which that cap has the room.
      usage.peakMemoryBytes = Math.max(usage.peakMemoryBytes, bytes);
      // The agent measures and carries all the while, and its time is in this figure too.
      const agentMs = 1000 + limits.cpu / 4 + (performance.now() - startedAt) / 20;
      if (usage.cpuMs > limits.cpu + agentMs) this.#stop(limitExceededError('cpu', limits));
      if (usage.peakMemoryBytes > limits.memory + AGENT_BYTES) this.#stop(limitExceededError('memory', limits));
    }
    throw new Error('The engine sends no more figures.');
  }
}
