/** Reads a fleet's settings: the Redis URL, and the key that the server and the workers share. */
import { invalidInput } from '../errors.ts';
import { isLoopbackHost, normalizeHost } from '../policy/hosts.ts';

export interface FleetSettings {
  redis: { host: string; port: number; db: number; username?: string; password?: string; isSecure: boolean };
  key: string;
  log: Log;
}

export type Log = (level: 'info' | 'warn' | 'error', message: string, fields?: object) => void;

const MIN_KEY_LENGTH = 24;
const KEY_HINT = 'Make one with `openssl rand -hex 32`, and give the same to the server and to every worker.';

/** No error message quotes the URL, because it may contain a password. */
function parseRedisUrl(raw: string, password: string | undefined): FleetSettings['redis'] {
  const invalidUrlError = (problem: string) =>
    invalidInput(
      `--redis takes a URL, and ${problem}.`,
      'Write it as in redis://redis.internal:6379/0, or with rediss:// for TLS. SANDBOX_REDIS_PASSWORD can hold the password.',
    );
  const url = URL.parse(raw.includes('://') ? raw : `redis://${raw.trim()}`);
  const host = url && normalizeHost(url.hostname);
  if (!url || !host) throw invalidUrlError('this one has no usable host and port');
  if (!/^rediss?:$/.test(url.protocol)) throw invalidUrlError('this one starts with neither redis:// nor rediss://');
  if (!/^(\/\d{0,5}\/?)?$/.test(url.pathname + url.search + url.hash))
    throw invalidUrlError("after the port, this one has more than a database's number");
  try {
    return {
      host,
      port: Number(url.port || 6379),
      db: Number(url.pathname.replaceAll('/', '')),
      username: decodeURIComponent(url.username) || undefined,
      password: decodeURIComponent(url.password) || password || undefined,
      isSecure: url.protocol === 'rediss:',
    };
  } catch {
    throw invalidUrlError('a % in its password must be written as %25');
  }
}

export function readFleetSettings(url: string, env: NodeJS.ProcessEnv, log: Log): FleetSettings {
  const redis = parseRedisUrl(url, env.SANDBOX_REDIS_PASSWORD?.trim());
  const key = env.SANDBOX_FLEET_KEY?.trim();
  if (!key) throw invalidInput('A fleet needs SANDBOX_FLEET_KEY, and it is not set.', KEY_HINT);
  if (key.length < MIN_KEY_LENGTH) {
    const problem = `SANDBOX_FLEET_KEY has fewer than ${MIN_KEY_LENGTH} characters, so whoever can read Redis may guess it.`;
    if (!isLoopbackHost(redis.host)) throw invalidInput(problem, KEY_HINT);
    log('warn', `${problem} ${KEY_HINT}`);
  }
  return { redis, key, log };
}
