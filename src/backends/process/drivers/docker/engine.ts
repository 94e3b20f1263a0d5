/** Creates the client of the engine's API, and turns its failures into errors with a hint. */
import Docker from 'dockerode';
import { type EngineAddress, findConfiguredEngine, listUsualSockets } from '../../../../engine-address.ts';
import { getErrorCode, getErrorMessage, SandboxError } from '../../../../errors.ts';
import { EngineAgent, explainConnectionError } from './connection.ts';

/** Request options with a timeout. An engine that takes this long for a small request is treated as unreachable. */
export const withTimeout = (): { abortSignal: AbortSignal } => ({ abortSignal: AbortSignal.timeout(30_000) });

export const unavailableError = (message: string, hint: string) =>
  new SandboxError('BACKEND_UNAVAILABLE', message, hint);

/** It does not connect yet. */
export function createDockerClient(agent = new EngineAgent(findConfiguredEngine(), listUsualSockets())): Docker {
  const { address } = agent;
  const { DOCKER_HOST } = process.env;
  // dockerode reads this variable even when it is given an agent, and throws on values that `docker` accepts.
  delete process.env.DOCKER_HOST;
  try {
    // It puts `version` before each request's path. The agent ignores `socketPath`.
    const version = address?.kind === 'tcp' ? address.basePath.slice(1) : undefined;
    return new Docker({ agent, socketPath: 'engine', version } as Docker.DockerOptions);
  } finally {
    if (DOCKER_HOST !== undefined) process.env.DOCKER_HOST = DOCKER_HOST;
  }
}

/** Returns undefined until the client has found its engine. */
export const getEngineAddress = (docker: Docker): EngineAddress | undefined => Object(docker.modem).agent?.address;

/** Calls the engine's API directly, where dockerode's method has no timeout or drops part of the response. */
export function requestEngine<Response>(
  docker: Docker,
  method: string,
  path: string,
  { body, signal, isStream }: { body?: object; signal?: AbortSignal; isStream?: boolean } = {},
): Promise<Response> {
  const abortSignal = AbortSignal.any([withTimeout().abortSignal, ...(signal ? [signal] : [])]);
  const request = { method, path, options: body, statusCodes: { 200: true, 201: true }, abortSignal, isStream };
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
      .replace(/\.?$/, '.')
      .slice(0, 500);
    return unavailableError(
      `The Docker engine refused: ${message}`,
      'Check the "container" key of the policy. The engine\'s log, such as `journalctl -u docker`, may say more.',
    );
  }
  const code = getErrorCode(error);
  return (
    (code !== 'ABORT_ERR' && explainConnectionError(error)) ||
    unavailableError(
      `No Docker engine answers (${code === 'ABORT_ERR' ? 'it is too slow' : (code ?? getErrorMessage(error))}).`,
      'Check that the engine is running and not overloaded, and that it is the one that `docker info` shows.',
    )
  );
}

export function throwEngineError(error: unknown): never {
  throw toEngineError(error);
}
