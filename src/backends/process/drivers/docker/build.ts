/** Builds images from this project's two Dockerfiles. The engine's output goes to stderr, as progress. */
import { cpSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { getCACertificates } from 'node:tls';
import { stripVTControlCharacters } from 'node:util';
import type Docker from 'dockerode';
import { createTempDir } from '../../../../broker/files/temp-files.ts';
import { SandboxError } from '../../../../errors.ts';
import { parseJson } from '../../../../json.ts';
import { readPipSettings } from '../../../../packages/registries/pip-settings.ts';
import { PACKAGE_ROOT } from '../../../../paths.ts';
import { unavailableError } from './engine.ts';

export const VERSION_LABEL = 'skill-sandbox.runtime';
const BUILD_CONTEXT = join(PACKAGE_ROOT, 'dist/container');
const PROXY_VARIABLE = /^(https?|no)_proxy$/i;
/** See apt.Dockerfile. */
const EXIT_BAD_PACKAGES = 65;
const OUTPUT_TAIL_LENGTH = 4000;

interface BuildProgress {
  stream?: string;
  status?: string;
  progressDetail?: object;
  errorDetail?: { message: string; code?: number };
  /** Deprecated since version 1.48 of the API. */
  error?: string;
}

interface BuildRequest {
  tag: string;
  dockerfile: string;
  /** An argument that is undefined keeps the Dockerfile's default. */
  args: Record<string, string | undefined>;
  signal: AbortSignal | undefined;
}

interface BuildFailure {
  exitCode: number | undefined;
  /** The errors that apt or pip printed, or else the engine's own. For people only. */
  reason: string;
}

let version: string | undefined;
/** Returns the hash of everything that this release puts into an image. */
export function getRuntimeVersion(): string {
  version ??= readFileSync(join(BUILD_CONTEXT, 'version'), 'utf8');
  return version;
}

async function runBuild(docker: Docker, request: BuildRequest): Promise<BuildFailure | undefined> {
  const { tag, dockerfile, args, signal } = request;
  process.stderr.write(`Building the image ${tag}.\n`);
  const context = createTempDir();
  using cleanup = new DisposableStack();
  cleanup.defer(() => rmSync(context, { recursive: true, force: true }));
  cpSync(BUILD_CONTEXT, context, { recursive: true });
  const certificates = [...getCACertificates('default'), ...getCACertificates('system')];
  writeFileSync(join(context, 'host-certificates.pem'), certificates.join('\n'));
  const proxies = Object.entries(process.env).filter(([name]) => PROXY_VARIABLE.test(name));
  const progress = await docker.buildImage(
    { context, src: readdirSync(context) },
    {
      t: tag,
      dockerfile,
      buildargs: { ...Object.fromEntries(proxies), ...args } as Record<string, string>,
      labels: { [VERSION_LABEL]: getRuntimeVersion() },
      // Nothing of a skill's runs here, and an engine that is set up for sandboxes may have no other network.
      networkmode: 'host',
      forcerm: true,
      abortSignal: signal,
    },
  );
  let output = '';
  for await (const line of createInterface({ input: progress })) {
    const {
      stream,
      status,
      progressDetail,
      errorDetail,
      error = errorDetail?.message,
    }: BuildProgress = parseJson(line || '{}');
    if (error) {
      const printed = stripVTControlCharacters(output).match(/(?<=^(E|ERROR): ).*/gm);
      // Podman gives the exit code only in its message.
      const exitCode = errorDetail?.code ?? Number(/exit status (\d+)\s*$/.exec(error)?.[1]);
      return { exitCode, reason: printed?.slice(-5).join('; ') ?? error };
    }
    output = (output + (stream ?? '')).slice(-OUTPUT_TAIL_LENGTH);
    process.stderr.write(stream ?? (status && !progressDetail ? `${status}\n` : ''));
  }
  return undefined;
}

/** An image's history shows its build arguments, so an address with credentials is left out. */
async function findPublicPipIndex(): Promise<string | undefined> {
  const url = URL.parse((await readPipSettings()).main ?? '');
  return url && !url.username && !url.password ? url.href : undefined;
}

/** Builds the image that has the agent, on `base` or else on the Dockerfile's own. */
export async function buildImage(docker: Docker, tag: string, base?: string, signal?: AbortSignal): Promise<void> {
  const args = { BASE: base, PIP_INDEX_URL: await findPublicPipIndex() };
  const failure = await runBuild(docker, { tag, dockerfile: 'Dockerfile', args, signal });
  if (!failure) return;
  throw unavailableError(
    `The image ${tag} could not be built: ${failure.reason}`,
    'The build needs a base image with apt and Node 24, which `sandbox image build --base IMAGE` can name. It downloads the programs that the base lacks: uv with pip, and the others with apt.',
  );
}

export async function buildAptImage(
  docker: Docker,
  tag: string,
  base: string,
  packages: string[],
  signal: AbortSignal,
): Promise<void> {
  const args = { BASE: base, PACKAGES: packages.join(' ') };
  const failure = await runBuild(docker, { tag, dockerfile: 'apt.Dockerfile', args, signal });
  if (!failure) return;
  const message = `The packages in dependencies.apt could not be added to the image: ${failure.reason}`;
  if (failure.exitCode === EXIT_BAD_PACKAGES) {
    const hint =
      "Correct dependencies.apt in the policy. It takes a package's name, which may differ from its program's.";
    throw new SandboxError('INVALID_POLICY', message, hint);
  }
  throw unavailableError(
    message,
    "Check that the Docker engine has free space, and can reach the image's apt sources.",
  );
}
