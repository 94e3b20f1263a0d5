/** Decides whether a container that has started is confined as was asked, and explains why one did not start. */
import { basename } from 'node:path';
import { toSingleLine } from '../../../../display-text.ts';
import type { SandboxError } from '../../../../errors.ts';
import { type ContainerConfig, toKernelLimits } from './container-options.ts';
import { getHttpStatus, toEngineError, unavailableError } from './engine.ts';
import { assertCanLimit } from './engine-info.ts';
import type { Measurement } from './init.ts';

const NATIVE_INSTEAD = 'Or set "backend: native" in the policy.';

/** An engine may drop a limit without a word, so the kernel's own values are checked. */
export function assertLimited({ maxMemory, maxTasks }: Measurement, config: ContainerConfig): void {
  const { memory, tasks } = toKernelLimits(config);
  const { engine } = config;
  assertCanLimit(engine, { ...engine.canLimit, memory: maxMemory <= memory, processes: maxTasks <= tasks });
}

export function assertSeccomp(hasSeccomp: boolean, { engine, isGvisor }: ContainerConfig): void {
  // gVisor handles system calls itself, and has its seccomp filter on the outside.
  if (hasSeccomp || isGvisor) return;
  const fix = engine.isPodman
    ? 'Remove "seccomp_profile" from containers.conf'
    : 'Set "seccomp-profile" to "builtin" in the engine\'s daemon.json, or remove that key';
  throw unavailableError(
    'The Docker engine applies no seccomp filter, so a skill could make any system call. Nothing was run.',
    `${fix}, and restart the engine. Or use gVisor, with "container: {runtime: runsc}" in the policy.`,
  );
}

/** For a container that ended before its agent was ready. `output` is what it wrote to stderr. */
export function startupError({ engine }: ContainerConfig, cause: string, output: string): SandboxError {
  const message = `The container ${cause} as it started. ${toSingleLine(output.trim())}`.trim();
  // The kernel's words are all that the engine passes on.
  if (engine.isSnap && /operation not permitted/i.test(output))
    return unavailableError(
      `${message}. Docker is installed as a snap, whose AppArmor profile does not let a container start with no-new-privileges.`,
      `Replace the snap with Docker from apt: \`sudo snap remove docker\`, which deletes its images and volumes, and then \`sudo apt install docker.io\`. ${NATIVE_INSTEAD}`,
    );
  if (/exec format error/i.test(output))
    return unavailableError(message, "The image is for another CPU architecture. Build it on the engine's machine.");
  return unavailableError(message, 'Run `sandbox image build`, and then `sandbox doctor`.');
}

function runtimeError({ engine, runtime }: ContainerConfig, message: string): SandboxError {
  const step = engine.isPodman
    ? `set runtime = "${runtime}" under [engine] in containers.conf`
    : 'add it to "runtimes" in daemon.json';
  return unavailableError(
    message,
    `Install ${runtime}, ${step}, and restart the engine. Or remove container.runtime from the policy, to use ${engine.defaultRuntime}.`,
  );
}

/** Podman 4 and 5 use their default runtime, whatever was asked for. */
export function assertRuntime(actual: string, config: ContainerConfig): void {
  if (basename(actual) === basename(config.runtime)) return;
  const message = `${config.engine.name} would use the runtime ${actual} instead of ${config.runtime}. Nothing was run.`;
  throw runtimeError(config, message);
}

/** For a request that failed while a container was created or started. */
export function refusalError(config: ContainerConfig, error: unknown): SandboxError {
  const { engine, runtime } = config;
  const converted = toEngineError(error);
  // Podman does not list its runtimes, and so only its message tells.
  const isUnknown = engine.runtimes ? !(runtime in engine.runtimes) : converted.message.includes(runtime);
  const isAtFault = getHttpStatus(error) && isUnknown && runtime !== engine.defaultRuntime;
  return isAtFault ? runtimeError(config, converted.message) : converted;
}
