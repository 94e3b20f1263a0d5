/** Works out where the container engine is, from the same variables and files as the `docker` command. */
import { hash } from 'node:crypto';
import { existsSync, readFileSync, statSync } from 'node:fs';
import { homedir } from 'node:os';
import { isAbsolute, join } from 'node:path';
import { describeCause, getErrorCode, SandboxError, tryOrUndefined } from './errors.ts';
import { decodeUtf8, parseJson } from './json.ts';

export interface TlsSettings {
  /** The folder with `ca.pem`, `cert.pem` and `key.pem`. */
  dir: string;
  /** Without this, the system's certificate authorities stand in for a missing `ca.pem`. */
  needsCa: boolean;
  verifies: boolean;
}

type Transport =
  | { kind: 'unix'; path: string }
  | { kind: 'tcp'; hostname: string; port: number; basePath: string; tls: TlsSettings | undefined }
  | { kind: 'ssh'; hostname: string; port: string; user: string; path: string };

export type EngineAddress = Transport & {
  /** The address in the form of `DOCKER_HOST`. */
  host: string;
  /** The variable that named the engine. Absent for one of the usual sockets. */
  variable?: 'DOCKER_HOST' | 'DOCKER_CONTEXT';
  context?: string;
};

const DEFAULT_SOCKET = '/var/run/docker.sock';
export const INSTALL_HINT =
  "Install and start Docker, or start Podman's socket with `systemctl --user enable --now podman.socket`. For an engine elsewhere, set DOCKER_HOST.";

export const noEngineError = (): SandboxError =>
  new SandboxError('BACKEND_UNAVAILABLE', 'No Docker engine answers at a usual socket.', INSTALL_HINT);

const readJson = (path: string) => parseJson(decodeUtf8(readFileSync(path)));

/** Returns undefined for an address that `docker` rejects too. */
function parseHost(host: string, tls: TlsSettings | undefined): Transport | undefined {
  const [, scheme = 'tcp', rest = ''] = /^(?:(\w+):\/\/)?(.*)$/s.exec(host) ?? [];
  if (scheme === 'unix') return { kind: 'unix', path: rest || DEFAULT_SOCKET };
  const url = URL.parse(`${scheme}://${scheme === 'tcp' ? rest.replace(/^(?=:|$)/, 'localhost') : rest}`);
  if (!url?.hostname || url.password) return undefined;
  const hostname = url.hostname.replace(/^\[|\]$/g, '');
  const path = url.pathname.replace(/\/+$/, '');
  if (scheme === 'tcp') return { kind: 'tcp', hostname, port: Number(url.port || 2375), basePath: path, tls };
  if (scheme !== 'ssh' || url.search || url.hash) return undefined;
  return tryOrUndefined(() => {
    const [user, socket] = [decodeURIComponent(url.username), decodeURIComponent(path)];
    return { kind: 'ssh', hostname, port: url.port, user, path: socket };
  });
}

function toAddress(host: string, tls: TlsSettings | undefined, source: string): EngineAddress {
  const transport = parseHost(host, tls);
  if (transport) return { ...transport, host };
  // The address is not repeated, since it may hold a password.
  throw new SandboxError(
    'BACKEND_UNAVAILABLE',
    `${source} does not hold the address of an engine.`,
    'Write it as unix:///PATH, tcp://HOST:PORT or ssh://USER@HOST, without a password.',
  );
}

function readContext(configDir: string, name: string) {
  const id = hash('sha256', name);
  try {
    const { Host, SkipTLSVerify } = readJson(join(configDir, 'contexts/meta', id, 'meta.json')).Endpoints.docker;
    const dir = join(configDir, 'contexts/tls', id, 'docker');
    const tls = SkipTLSVerify || existsSync(dir) ? { dir, needsCa: false, verifies: !SkipTLSVerify } : undefined;
    return { host: String(Host || 'unix://'), tls };
  } catch (error) {
    const problem = getErrorCode(error) === 'ENOENT' ? 'does not exist' : `cannot be read: ${describeCause(error)}`;
    return { problem: `The Docker context "${name}" in ${configDir} ${problem}.` };
  }
}

/** Says how to stop using a context. */
export const suggestOtherContext = ({ variable }: Pick<EngineAddress, 'variable'>): string =>
  variable ? 'unset DOCKER_CONTEXT, or set it to another context' : 'run `docker context use default`';

export const getDockerConfigDir = (env: NodeJS.ProcessEnv = process.env): string =>
  env.DOCKER_CONFIG || join(env.HOME || homedir(), '.docker');

/** Returns undefined if nothing names an engine, and throws if what names it is wrong. */
export function findConfiguredEngine(env: NodeJS.ProcessEnv = process.env): EngineAddress | undefined {
  const configDir = getDockerConfigDir(env);
  // `docker` goes on without a configuration file that it cannot read.
  const readCurrent = () => tryOrUndefined(() => readJson(join(configDir, 'config.json')).currentContext);
  const context = env.DOCKER_HOST ? 'default' : String(env.DOCKER_CONTEXT || readCurrent() || 'default');
  if (context !== 'default') {
    const variable = env.DOCKER_CONTEXT ? 'DOCKER_CONTEXT' : undefined;
    const { host, tls, problem } = readContext(configDir, context);
    if (problem === undefined) return { ...toAddress(host, tls, `The Docker context "${context}"`), variable, context };
    throw new SandboxError('BACKEND_UNAVAILABLE', problem, `Create it, or ${suggestOtherContext({ variable })}.`);
  }
  const verifies = Boolean(env.DOCKER_TLS_VERIFY);
  const dir = env.DOCKER_CERT_PATH || configDir;
  const tls = verifies || env.DOCKER_TLS ? { dir, needsCa: true, verifies } : undefined;
  const host = env.DOCKER_HOST?.trim() || (tls && 'tcp://localhost:2376');
  if (host) return { ...toAddress(host, tls, 'DOCKER_HOST'), variable: 'DOCKER_HOST' };
  // Set to `default`, the variable names Docker's own socket, so no other is tried.
  if (!env.DOCKER_CONTEXT) return undefined;
  return { kind: 'unix', path: DEFAULT_SOCKET, host: `unix://${DEFAULT_SOCKET}`, variable: 'DOCKER_CONTEXT', context };
}

/** Whoever can put a socket in the folder would be sent every skill, with its input and files. */
function isTrustedDir(dir: string): boolean {
  const stats = isAbsolute(dir) && tryOrUndefined(() => statSync(dir));
  return Boolean(stats && [0, process.getuid?.()].includes(stats.uid) && !(stats.mode & 0o002));
}

/** Where to look if nothing names an engine: Docker's own socket, rootless Docker, Desktop, Colima and Podman. */
export function listUsualSockets(env: NodeJS.ProcessEnv = process.env): string[] {
  const home = env.HOME || homedir();
  const runtimeDir = env.XDG_RUNTIME_DIR || `/run/user/${process.getuid?.()}`;
  const within = (dir: string, ...paths: string[]) => (isTrustedDir(dir) ? paths.map((path) => join(dir, path)) : []);
  return [
    DEFAULT_SOCKET,
    ...within(runtimeDir, 'docker.sock'),
    ...within(home, '.docker/run/docker.sock', '.docker/desktop/docker.sock', '.colima/default/docker.sock'),
    ...(env.XDG_CONFIG_HOME
      ? within(env.XDG_CONFIG_HOME, 'colima/default/docker.sock')
      : within(home, '.config/colima/default/docker.sock')),
    ...within(runtimeDir, 'podman/podman.sock'),
    '/run/podman/podman.sock',
    ...(process.platform === 'darwin' ? within(env.TMPDIR ?? '', 'podman/podman-machine-default-api.sock') : []),
  ];
}

/** Connects to nothing. Throws if what names the engine is wrong. */
export const mayHaveEngine = (): boolean => findConfiguredEngine() !== undefined || listUsualSockets().some(existsSync);
