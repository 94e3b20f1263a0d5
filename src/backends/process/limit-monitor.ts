/**
 * Enforces the limits on time, CPU, memory and files from outside the sandbox, by the host's clock and the driver's
 * measurements. The agent measures more precisely, but the skill can stop the agent.
 */
import { CallClock } from '../../broker/clock.ts';
import { SandboxError } from '../../errors.ts';
import { type Limits, limitError } from '../../policy/limits.ts';
import type { Usage } from '../backend.ts';
import { AGENT_BYTES, type DriverSandbox } from './driver.ts';
import type { WritableMount } from './layout.ts';

/** Generous, because the samples of a loaded machine fall well behind. */
const MAX_SECONDS_WITHOUT_SAMPLE = 20;

export class LimitMonitor implements Disposable {
  /** Measured from outside, so it includes the agent's share. */
  readonly usage: Usage = { cpuMs: 0, peakMemoryBytes: 0 };
  readonly #sandbox: DriverSandbox;
  readonly #limits: Limits;
  readonly #clock: CallClock;
  readonly #stop: (error: SandboxError) => void;
  readonly #ended = new AbortController();
  #deadline: Disposable | undefined;
  #watchdog: NodeJS.Timeout | undefined;
  #secondsWithoutSample = 0;

  constructor(sandbox: DriverSandbox, limits: Limits, stop: (error: SandboxError) => void, clock = new CallClock()) {
    this.#sandbox = sandbox;
    this.#limits = limits;
    this.#clock = clock;
    this.#stop = stop;
    this.allowForSetup([]);
  }

  /** Starting the sandbox and copying files in are not the skill's time. They get a minute, plus 1 s per 5 MB or 500 files. */
  allowForSetup(copies: WritableMount[]): void {
    const copyMs = copies.reduce((sum, { bytes, entries }) => sum + bytes / 5000 + 2 * entries, 0);
    const ms = 60_000 + this.#limits.disk / 5000 + copyMs;
    const message = `The sandbox did not start within ${Math.round(ms / 1000)} s. Nothing was run.`;
    const hint = 'Call again when the machine is less busy. If this repeats, run `sandbox doctor`.';
    this.#setDeadline(ms, () => new SandboxError('BACKEND_UNAVAILABLE', message, hint));
  }

  /** Starts the skill's clock. `baselineCpuMs` is what the sandbox has used so far. */
  start(baselineCpuMs: number): void {
    this.#setDeadline(this.#limits.timeout, () => limitError('timeout', this.#limits));
    // Ticks are counted instead of elapsed time, so that a pause of the host process does not stop the call.
    this.#watchdog = setInterval(() => {
      if (++this.#secondsWithoutSample > MAX_SECONDS_WITHOUT_SAMPLE)
        this.#stop(this.#sandbox.interruptedError('was stopped for lack of CPU measurements'));
    }, 1000);
    // If the samples end or fail, the sandbox must not run on unmonitored.
    this.#checkSamples(baselineCpuMs)
      .catch(() => {})
      .then(() => this.#ended.signal.aborted || this.#sandbox.remove());
  }

  [Symbol.dispose](): void {
    this.#deadline?.[Symbol.dispose]();
    clearInterval(this.#watchdog);
    this.#ended.abort();
  }

  #setDeadline(ms: number, toError: () => SandboxError): void {
    this.#deadline?.[Symbol.dispose]();
    this.#deadline = this.#clock.setDeadline(ms, () => this.#stop(toError()));
  }

  async #checkSamples(baselineCpuMs: number): Promise<void> {
    const { signal } = this.#ended;
    const [usage, limits, startedAt] = [this.usage, this.#limits, performance.now()];
    for await (const { cpuMs, memoryBytes, files = 0 } of this.#sandbox.sampleUsage(signal)) {
      signal.throwIfAborted();
      this.#secondsWithoutSample = 0;
      usage.cpuMs = Math.max(usage.cpuMs, Math.round(cpuMs - baselineCpuMs));
      usage.peakMemoryBytes = Math.max(usage.peakMemoryBytes, memoryBytes);
      // The sample includes the time that the agent spends on measuring and on relaying data.
      const agentAllowanceMs = 1000 + limits.cpu / 4 + (performance.now() - startedAt) / 20;
      if (usage.cpuMs > limits.cpu + agentAllowanceMs) this.#stop(limitError('cpu', limits));
      if (usage.peakMemoryBytes > limits.memory + AGENT_BYTES) this.#stop(limitError('memory', limits));
      if (files > limits.files) this.#stop(limitError('files', limits));
    }
  }
}
