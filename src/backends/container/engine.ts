/** The connection to the Docker engine, and its failures in words. */
import Docker from 'dockerode';
import { codeOf, messageOf, SandboxError } from '../../errors.ts';

/** An engine that takes longer over one small request is as good as gone. */
export const patience = (): { abortSignal: AbortSignal } => ({ abortSignal: AbortSignal.timeout(30_000) });

export const unavailable = (message: string, hint: string) => new SandboxError('BACKEND_UNAVAILABLE', message, hint);

/** Follows `DOCKER_HOST`, `DOCKER_TLS_VERIFY` and `DOCKER_CERT_PATH`. Nothing is sent yet. */
export function openEngine(): Docker {
  if (/^ssh:/i.test(process.env.DOCKER_HOST ?? '')) {
    throw unavailable(
      "DOCKER_HOST names an engine over SSH, and the Docker client library would not check that host's key.",
      'Forward its socket with `ssh -NL /tmp/docker.sock:/var/run/docker.sock HOST`, and set DOCKER_HOST=unix:///tmp/docker.sock.',
    );
  }
  try {
    return new Docker();
  } catch (error) {
    throw engineError(error);
  }
}

export const statusOf = (error: unknown): number | undefined => Object(error).statusCode;

export function engineError(error: unknown): SandboxError {
  if (error instanceof SandboxError) return error;
  if (statusOf(error)) {
    const said = String(Object(error).json?.message ?? messageOf(error))
      .trim()
      .slice(0, 500);
    return unavailable(
      `The Docker engine refused: ${said}`,
      'Check the "container" key of the policy, and run `sandbox doctor`.',
    );
  }
  const code = codeOf(error);
  return unavailable(
    `No Docker engine answers (${code === 'ABORT_ERR' ? 'it is too slow' : (code ?? messageOf(error))}).`,
    code === 'EACCES'
      ? "Give this user access to the engine's socket, or set DOCKER_HOST to a rootless engine."
      : 'Install and start Docker, or set DOCKER_HOST.',
  );
}
