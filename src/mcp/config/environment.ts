/** Chooses the environment variables that a client must give the server, and tells which of them are secret. */
import { delimiter, isAbsolute, resolve } from 'node:path';

const anyOf = (patterns: string) => new RegExp(`^(${patterns.trim().split(/\s+/).join('|')})$`, 'i');

const PATH_VARIABLE = anyOf(`TMPDIR XDG_(CACHE_HOME|CONFIG_HOME|STATE_HOME|RUNTIME_DIR) RUSTUP_HOME
  DOCKER_(CONFIG|CERT_PATH) GIT_CONFIG_(GLOBAL|SYSTEM) (CONDA|MAMBA)RC NODE_COMPILE_CACHE
  NODE_EXTRA_CA_CERTS SSL_CERT_FILE (CURL|REQUESTS)_CA_BUNDLE PIP_CERT
  (PIP|UV)_CONFIG_FILE npm_config_(cafile|userconfig|globalconfig)`);
const SERVICE_VARIABLE = anyOf('(CONDA|MAMBA)_CHANNEL_ALIAS (https?|all|PIP)_proxy npm_config_(https[_-])?proxy');
const REGISTRY_VARIABLE = anyOf('(PIP|UV)_(\\w*INDEX(_URL)?|FIND_LINKS) npm_config_(@.+:)?registry');
const OTHER_VARIABLE =
  anyOf(`PATH SANDBOX_(NODE|NO_DOWNLOAD) XDG_CONFIG_DIRS SSL_CERT_DIR no_proxy UV_(NO_CONFIG|INDEX_STRATEGY)
  DOCKER_(CONTEXT|TLS|TLS_VERIFY) EMAIL GIT_(AUTHOR|COMMITTER)_(NAME|EMAIL) GIT_CONFIG_NOSYSTEM npm_config_(ca|noproxy)
  NODE_DISABLE_COMPILE_CACHE`);
const CREDENTIAL_VARIABLE = anyOf('UV_INDEX_\\w+_(USERNAME|PASSWORD) npm_config_//.+');

/** Without such a variable, the server would silently use a public registry, another engine or no proxy. */
export const namesService = (name: string): boolean =>
  name === 'DOCKER_HOST' || SERVICE_VARIABLE.test(name) || REGISTRY_VARIABLE.test(name);

const isTokenLike = (segment: string) => segment.length >= 16 && (/[A-Z\d]/.test(segment) || !/[._-]/.test(segment));

function mayHoldCredential(name: string, urls: string): boolean {
  // The user of an ssh:// address and the path of a socket are not secret.
  if (name === 'DOCKER_HOST' && /^(ssh:\/\/[^:?]*(:\d+)?(\/[^@?]*)?$|unix:)/.test(urls)) return false;
  // A URL can have a password, a token in its query, or, at some hosted registries, one as a segment of its path.
  const segments = urls.split(/[\s,]+/).flatMap((url) => url.split('://')[1]?.split('/').slice(1) ?? []);
  return /[@?]/.test(urls) || segments.some(isTokenLike);
}

export interface ServerEnvironment {
  values: Record<string, string>;
  /** The names of the variables whose values must not be printed. */
  secrets: string[];
}

function toAbsolute(name: string, value: string): string {
  if (name === 'PATH') return value.split(delimiter).filter(isAbsolute).join(delimiter);
  return PATH_VARIABLE.test(name) && !value.startsWith('~') ? resolve(value) : value;
}

/** `knownSecrets` are needed whether or not they are set now. */
export function selectEnvironment(env: NodeJS.ProcessEnv, knownSecrets: string[]): ServerEnvironment {
  const secrets = new Set(knownSecrets);
  const values: Record<string, string> = {};
  for (const [name, value] of Object.entries(env)) {
    if (!value || secrets.has(name)) continue;
    const isUrl = namesService(name);
    if (CREDENTIAL_VARIABLE.test(name) || (isUrl && mayHoldCredential(name, value))) secrets.add(name);
    else if (isUrl || PATH_VARIABLE.test(name) || OTHER_VARIABLE.test(name)) values[name] = toAbsolute(name, value);
  }
  return { values, secrets: [...secrets] };
}
