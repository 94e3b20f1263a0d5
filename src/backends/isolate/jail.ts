/** Chooses the jail for a process that handles untrusted code, and remembers which jails work on this machine. */
import { readFileSync } from 'node:fs';
import { SandboxError } from '../../errors.ts';
import { findKoffi } from '../../koffi.ts';
import { describeInstall } from '../../packages/system-packages.ts';
import type { PolicySettings } from '../../policy/settings.ts';
import { explainBubblewrapFailure, findBubblewrap } from '../bubblewrap.ts';
import { TASK_LIMIT } from '../bubblewrap-causes.ts';
import type { JailFailedExitCode } from './protocol.ts';
import type { Jail, JailedProcess } from './spawn.ts';

export type JailSetting = PolicySettings['isolate']['jail'];

const JAIL_FAILED_EXIT_CODE: JailFailedExitCode = 78;
const NO_JAIL_HINT =
  'For skills that you trust, the operator can run without a jail: pass --no-jail, or set "isolate: {jail: off}" in the policy.';

export const REINSTALL_HINT = 'Install the package again, with the Node that runs it.';
const NO_MESSAGE = 'it exited with no message';
/** A Node that cannot create its threads waits for them forever, and the kernel kills one in silence for memory. */
const NO_MESSAGE_HINT = `It may be short of threads or memory. ${TASK_LIMIT.fix} Check a memory limit too.`;
/** By what bubblewrap, Node or the dynamic linker prints. No jail is the cause of these, so no weaker one is tried. */
const START_HINTS: [stderr: RegExp, hint: string][] = [
  [TASK_LIMIT.stderr, TASK_LIMIT.fix],
  [/failed to map segment/, 'Install the package on a file system that is not mounted with noexec.'],
  [
    /GLIBC\w*_[\d.]+' not found/,
    "This system's C or C++ library is too old for the prebuilt addons. Use a newer release, or a container.",
  ],
];

export interface JailProblem {
  cause: string;
  fix: string;
}

/** Thrown when no process can be jailed on this machine. The call can still run on another backend. */
export class NoJailError extends SandboxError {
  readonly reason: string;

  constructor({ cause, fix }: JailProblem) {
    const reason = `the isolate cannot be jailed here (${cause})`;
    super('BACKEND_UNAVAILABLE', `Nothing was run, because ${reason}.`, `${fix} ${NO_JAIL_HINT}`);
    this.reason = reason;
  }
}

function findSeccompProblem(): JailProblem | undefined {
  const { platform, arch } = process;
  if (platform !== 'linux' || !['x64', 'arm64'].includes(arch))
    return {
      cause: `the jail needs Linux on x86-64 or arm64, and this is ${platform} on ${arch}`,
      fix: 'Run the sandbox on such a machine, or in a virtual machine.',
    };
  if (findKoffi()) return undefined;
  return {
    cause: `the package @koromix/koffi-linux-${arch} is not installed`,
    fix: 'Run `npx sandbox doctor` once to install that package.',
  };
}

/** Kernels before 5.9 do not count the filters. */
function readFilters(pid: number): { isFiltered: boolean; count: number } {
  const status = readFileSync(`/proc/${pid}/status`, 'latin1');
  return { isFiltered: /^Seccomp:\s*2$/m.test(status), count: Number(/^Seccomp_filters:\s*(\d+)/m.exec(status)?.[1]) };
}

/**
 * Asks the kernel whether the process is filtered, so that the host need not trust the process's own check. The filter
 * that it inherited from a zygote does not count.
 */
export function requireConfined({ jail }: JailedProcess, pid: number, zygotePid?: number): void {
  if (jail === 'none') return;
  const { isFiltered, count } = readFilters(pid);
  if (!isFiltered || (zygotePid && count <= readFilters(zygotePid).count))
    throw new Error('it is not under a seccomp filter');
}

export const describeStartFailure = ({ stderr }: JailedProcess): string =>
  stderr().trim().split('\n').slice(0, 6).join(' ') || NO_MESSAGE;

export class JailSelector {
  /** Why bubblewrap cannot be used here, once that is known. */
  bubblewrapProblem: JailProblem | undefined = findBubblewrap()
    ? undefined
    : { cause: 'bubblewrap is not installed', fix: describeInstall('bubblewrap') };
  #seccompProblem = findSeccompProblem();
  readonly #noJail: boolean;
  readonly #knownToWork = new Set<Jail>();

  /** `noJail` makes the setting `auto` mean `off`. It does not override `required`. */
  constructor(noJail = false) {
    this.#noJail = noJail;
  }

  /** Returns the strongest jail that is not known to fail. Throws if it is weaker than the setting requires. */
  choose(setting: JailSetting): Jail {
    if (setting === 'off' || (setting === 'auto' && this.#noJail)) return 'none';
    const problem = this.#seccompProblem;
    const anyProblem = problem ?? this.bubblewrapProblem;
    if (setting === 'required' && anyProblem) {
      const message = `The policy requires workers to be jailed in bubblewrap, and they cannot be: ${anyProblem.cause}. Nothing was run.`;
      throw new SandboxError('BACKEND_UNAVAILABLE', message, anyProblem.fix);
    }
    if (problem) throw new NoJailError(problem);
    return this.bubblewrapProblem ? 'seccomp' : 'bubblewrap';
  }

  recordSuccess({ jail }: JailedProcess): void {
    this.#knownToWork.add(jail);
  }

  /** Records that a process did not start. Rules out its jail for `choose`, or throws if the jail is not the cause. */
  recordFailure({ jail, child }: JailedProcess, cause: string): void {
    const hint = START_HINTS.find(([pattern]) => pattern.test(cause))?.[1];
    // Once a jail has worked, a single failure must not cause a fallback to a weaker one.
    const mayBeTheJail = !hint && jail !== 'none' && !this.#knownToWork.has(jail);
    if (mayBeTheJail && jail === 'bubblewrap')
      this.bubblewrapProblem = {
        cause: `bubblewrap does not work here (${cause})`,
        fix: explainBubblewrapFailure(cause, String(child?.spawnfile)).hint,
      };
    else if (mayBeTheJail && child?.exitCode === JAIL_FAILED_EXIT_CODE)
      this.#seccompProblem = {
        cause: `seccomp does not work: ${cause}`,
        fix: 'Use a kernel with CONFIG_SECCOMP_FILTER. In a container, its profile must allow the seccomp system call.',
      };
    else {
      const fix = hint ?? (cause === NO_MESSAGE ? NO_MESSAGE_HINT : REINSTALL_HINT);
      throw new SandboxError('BACKEND_UNAVAILABLE', `A worker could not start: ${cause}`, fix);
    }
  }
}
