/** Bounds what the runs of one review may cost together. A skill chooses how many commands it has, and what they do. */
import type { SandboxEvent } from '../../broker/events.ts';
import type { Observation } from './observe.ts';
import type { PlannedCall } from './plan-calls.ts';

export const RUN_LIMITS = {
  runs: 200,
  /** A documented command may start a server, or poll for an answer that the simulation never gives. */
  runMs: 20_000,
  /** The time of all runs, without installs. It grows to twice the policy's timeout. */
  totalMs: 180_000,
  /** One script's runs, or those of commands without a script, are given up after this many timeouts. */
  timeouts: 2,
  /** Each distinct list of packages is one install. Commands without a script may use half of them. */
  installs: 6,
  installMs: 900_000,
  setUpInstallMs: 60_000,
  /** The approximate size of the events that stay in memory until the report is made. */
  eventBytes: 200_000_000,
};

/** Whether the call is a documented command that runs none of the skill's scripts. */
export const isSetUp = ({ source, scripts }: PlannedCall): boolean => source === 'documented' && scripts.length === 0;

const timeOf = (events: SandboxEvent[], wanted: SandboxEvent['type']) =>
  Date.parse(events.find(({ type }) => type === wanted)?.time ?? '');
const sizeOf = (event: SandboxEvent) => JSON.stringify(event).length;

export class RunBudget {
  readonly #limits: typeof RUN_LIMITS;
  readonly #policyTimeout: number;
  readonly #isTimeoutChosen: boolean;
  readonly #used = { runs: 0, totalMs: 0, installs: 0, installMs: 0, eventBytes: 0 };
  readonly #timeouts = new Map<string, number>();
  /** Keyed by `isSetUp`, so that a broken install line in the instructions does not cost the scripts their packages. */
  readonly #failedInstalls = new Set<boolean>();

  /** `isTimeoutChosen` means that the user has set the timeout for this review, so that it applies to every run. */
  constructor(policyTimeout: number, isTimeoutChosen: boolean, limits = RUN_LIMITS) {
    this.#limits = { ...limits, totalMs: Math.max(limits.totalMs, 2 * policyTimeout) };
    this.#policyTimeout = policyTimeout;
    this.#isTimeoutChosen = isTimeoutChosen;
  }

  /** Returns why the call may not run. The user's own calls always may. */
  findRefusal({ source, scripts }: PlannedCall): string | undefined {
    const [used, limits] = [this.#used, this.#limits];
    if (source === 'user') return undefined;
    if (used.runs >= limits.runs) return `a review makes at most ${limits.runs} runs`;
    if (used.totalMs >= limits.totalMs) return `a review's runs may take ${limits.totalMs / 1000} seconds in all`;
    if (used.eventBytes >= limits.eventBytes) return 'the skill did more than a review records';
    if ((this.#timeouts.get(scripts.join()) ?? 0) >= limits.timeouts) return 'earlier runs like it did not end in time';
    return undefined;
  }

  /** Counts a run that is about to start, and returns what it may use. `installMs` is 0 if it may not install. */
  start(call: PlannedCall): { timeout: number; installMs: number } {
    const { source, skipsInstall } = call;
    const [used, limits] = [this.#used, this.#limits];
    used.runs++;
    const isOwnChoice = (source === 'documented' || source === 'discovered') && !this.#isTimeoutChosen;
    const maxInstalls = isSetUp(call) ? limits.installs / 2 : limits.installs;
    const maxMs = Math.min(limits.installMs - used.installMs, isSetUp(call) ? limits.setUpInstallMs : Infinity);
    // The skill's declared packages are in every list, so the next install would probably fail too.
    const mayInstall = !skipsInstall && !this.#failedInstalls.has(isSetUp(call)) && used.installs < maxInstalls;
    return {
      timeout: isOwnChoice ? Math.min(this.#policyTimeout, limits.runMs) : this.#policyTimeout,
      installMs: mayInstall ? Math.max(0, maxMs) : 0,
    };
  }

  record({ call, envelope, events }: Pick<Observation, 'call' | 'envelope' | 'events'>): void {
    const used = this.#used;
    const [installStart, runStart] = [timeOf(events, 'install.started'), timeOf(events, 'run.started')];
    const installMs = installStart ? (runStart || timeOf(events, 'call.ended')) - installStart : 0;
    if (installStart) used.installs++;
    if (installStart && !timeOf(events, 'install.ended')) this.#failedInstalls.add(isSetUp(call));
    used.installMs += installMs;
    used.totalMs += envelope.meta.durationMs - installMs;
    used.eventBytes += events.reduce((sum, event) => sum + sizeOf(event), 0);
    const key = call.scripts.join();
    if (['TIMEOUT', 'CPU_LIMIT'].includes(envelope.error?.code ?? ''))
      this.#timeouts.set(key, (this.#timeouts.get(key) ?? 0) + 1);
  }
}
