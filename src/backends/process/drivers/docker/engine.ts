/** Connects to the Docker engine, and turns its failures into errors with a hint. */
import { readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import Docker from 'dockerode';
import { describeCause, getErrorCode, getErrorMessage, SandboxError } from '../../../../errors.ts';

/** Request options with a timeout. An engine that takes this long for a small request is treated as unreachable. */
export const withTimeout = (): { abortSignal: AbortSignal } => ({ abortSignal: AbortSignal.timeout(30_000) });

export const unavailableError = (message: string, hint: string) =>
  new SandboxError('BACKEND_UNAVAILABLE', message, hint);

function readCertificates(dir: string): Docker.DockerOptions {
  try {
    const [ca, cert, key] = ['ca', 'cert', 'key'].map((name) => readFileSync(join(dir, `${name}.pem`)));
    return { ca, cert, key };
  } catch (error) {
    throw unavailableError(
      `The certificates for the Docker engine cannot be read: ${describeCause(error)}.`,
      'Set DOCKER_CERT_PATH to the folder that holds ca.pem, cert.pem and key.pem.',
    );
  }
}

/**
 * Reads the variables as the `docker` command does. dockerode itself uses no TLS unless `DOCKER_TLS_VERIFY` is exactly
 * 1, and has no default for the port or for the certificates' directory.
 */
function readTcpOptions({
  DOCKER_HOST: host,
  DOCKER_TLS_VERIFY,
  DOCKER_CERT_PATH,
}: NodeJS.ProcessEnv): Docker.DockerOptions {
  if (!host || /^(unix|npipe):/.test(host)) return {};
  const port = URL.parse(`tcp://${host.replace(/^\w+:\/\//, '')}`)?.port || (DOCKER_TLS_VERIFY ? 2376 : 2375);
  if (!DOCKER_TLS_VERIFY) return { port };
  return { port, protocol: 'https', ...readCertificates(DOCKER_CERT_PATH || join(homedir(), '.docker')) };
}

/** Uses `DOCKER_HOST`, `DOCKER_TLS_VERIFY` and `DOCKER_CERT_PATH`. It does not connect yet. */
export function createDockerClient(): Docker {
  if (/^ssh:/i.test(process.env.DOCKER_HOST ?? '')) {
    throw unavailableError(
      "DOCKER_HOST names an engine over SSH, and the Docker client library would not check that host's key.",
      'Forward its socket with `ssh -NL /tmp/docker.sock:/var/run/docker.sock HOST`, and set DOCKER_HOST=unix:///tmp/docker.sock.',
    );
  }
  try {
    return new Docker(readTcpOptions(process.env));
  } catch (error) {
    throw toEngineError(error);
  }
}

/** Calls the engine's API directly, where dockerode's method has no timeout or drops part of the response. */
export function requestEngine<Response>(
  docker: Docker,
  method: string,
  path: string,
  { body, signal }: { body?: object; signal?: AbortSignal } = {},
): Promise<Response> {
  const abortSignal = AbortSignal.any([withTimeout().abortSignal, ...(signal ? [signal] : [])]);
  const request = { method, path, options: body, statusCodes: { 200: true, 201: true }, abortSignal };
  return new Promise((resolve, reject) =>
    docker.modem.dial(request, (error, response) => (error ? reject(error) : resolve(response as Response))),
  );
}

export const getHttpStatus = (error: unknown): number | undefined => Object(error).statusCode;

export function toEngineError(error: unknown): SandboxError {
  if (error instanceof SandboxError) return error;
  if (getHttpStatus(error)) {
    const message = String(Object(error).json?.message ?? getErrorMessage(error))
      .trim()
      .slice(0, 500);
    return unavailableError(
      `The Docker engine refused: ${message}`,
      'Check the "container" key of the policy, and run `sandbox doctor`.',
    );
  }
  const code = getErrorCode(error);
  return unavailableError(
    `No Docker engine answers (${code === 'ABORT_ERR' ? 'it is too slow' : (code ?? getErrorMessage(error))}).`,
    code === 'EACCES'
      ? "Give this user access to the engine's socket, or set DOCKER_HOST to a rootless engine."
      : 'Install and start Docker, or set DOCKER_HOST.',
  );
}

export function throwEngineError(error: unknown): never {
  throw toEngineError(error);
}
