/** The connection to the Docker engine, and its failures in words. */
import { readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import Docker from 'dockerode';
import { causeOf, codeOf, messageOf, SandboxError } from '../../errors.ts';

/** An engine that takes longer over one small request is as good as gone. */
export const patience = (): { abortSignal: AbortSignal } => ({ abortSignal: AbortSignal.timeout(30_000) });

export const unavailable = (message: string, hint: string) => new SandboxError('BACKEND_UNAVAILABLE', message, hint);

function certificatesIn(folder: string): Docker.DockerOptions {
  try {
    const [ca, cert, key] = ['ca', 'cert', 'key'].map((name) => readFileSync(join(folder, `${name}.pem`)));
    return { ca, cert, key };
  } catch (error) {
    throw unavailable(
      `The certificates for the Docker engine cannot be read: ${causeOf(error)}.`,
      'Set DOCKER_CERT_PATH to the folder that holds ca.pem, cert.pem and key.pem.',
    );
  }
}

/**
 * dockerode reads the variables otherwise than the `docker` command: it speaks in the clear unless `DOCKER_TLS_VERIFY` is
 * exactly 1, and has no default for the port or the certificates' folder.
 */
function overTcp({ DOCKER_HOST: host, DOCKER_TLS_VERIFY, DOCKER_CERT_PATH }: NodeJS.ProcessEnv): Docker.DockerOptions {
  if (!host || /^(unix|npipe):/.test(host)) return {};
  const port = URL.parse(`tcp://${host.replace(/^\w+:\/\//, '')}`)?.port || (DOCKER_TLS_VERIFY ? 2376 : 2375);
  if (!DOCKER_TLS_VERIFY) return { port };
  return { port, protocol: 'https', ...certificatesIn(DOCKER_CERT_PATH || join(homedir(), '.docker')) };
}

/** Follows `DOCKER_HOST`, `DOCKER_TLS_VERIFY` and `DOCKER_CERT_PATH`. Nothing is sent yet. */
export function openEngine(): Docker {
  if (/^ssh:/i.test(process.env.DOCKER_HOST ?? '')) {
    throw unavailable(
      "DOCKER_HOST names an engine over SSH, and the Docker client library would not check that host's key.",
      'Forward its socket with `ssh -NL /tmp/docker.sock:/var/run/docker.sock HOST`, and set DOCKER_HOST=unix:///tmp/docker.sock.',
    );
  }
  try {
    return new Docker(overTcp(process.env));
  } catch (error) {
    throw engineError(error);
  }
}

/** One request of the engine's API, for where dockerode's own method drops a part of the question or of the answer. */
export function ask<Answer>(docker: Docker, method: string, path: string, body?: object): Promise<Answer> {
  const request = { method, path, options: body, statusCodes: { 200: true, 201: true }, ...patience() };
  return new Promise((resolve, reject) =>
    docker.modem.dial(request, (error, answer) => (error ? reject(error) : resolve(answer as Answer))),
  );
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
