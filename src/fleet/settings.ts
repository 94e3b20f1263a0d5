/** Where a fleet meets, and the key that its members share. */
import { SandboxError } from '../errors.ts';
import { isLoopbackHost, normalizeHost } from '../policy/hosts.ts';

export interface FleetSettings {
  redis: { host: string; port: number; db: number; username?: string; password?: string; isSecure: boolean };
  key: string;
  log: Log;
}

export type Log = (level: 'info' | 'warn' | 'error', message: string, facts?: object) => void;

const SHORTEST_OPEN_KEY = 24;
const MAKE_A_KEY = 'Make one with `openssl rand -hex 32`, and give the same to the server and to every worker.';

/** No message repeats the URL, which may hold a password. */
function parseRedis(written: string, password: string | undefined): FleetSettings['redis'] {
  const wrong = (problem: string) =>
    new SandboxError(
      'INVALID_INPUT',
      `--redis takes a URL, and ${problem}.`,
      'Write it as in redis://redis.internal:6379/0, or with rediss:// for TLS. SANDBOX_REDIS_PASSWORD can hold the password.',
    );
  const url = URL.parse(written.includes('://') ? written : `redis://${written.trim()}`);
  const host = url && normalizeHost(url.hostname);
  if (!url || !host) throw wrong('this one has no usable host and port');
  if (!/^rediss?:$/.test(url.protocol)) throw wrong('this one starts with neither redis:// nor rediss://');
  if (!/^(\/\d{0,5}\/?)?$/.test(url.pathname + url.search + url.hash))
    throw wrong("after the port, this one has more than a database's number");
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
    throw wrong('a % in its password must be written as %25');
  }
}

export function readSettings(url: string, env: NodeJS.ProcessEnv, log: Log): FleetSettings {
  const redis = parseRedis(url, env.SANDBOX_REDIS_PASSWORD?.trim());
  const key = env.SANDBOX_FLEET_KEY?.trim();
  if (!key) throw new SandboxError('INVALID_INPUT', 'A fleet needs SANDBOX_FLEET_KEY, and it is not set.', MAKE_A_KEY);
  if (key.length < SHORTEST_OPEN_KEY) {
    const problem = `SANDBOX_FLEET_KEY has fewer than ${SHORTEST_OPEN_KEY} characters, so whoever can read Redis may guess it.`;
    if (!isLoopbackHost(redis.host)) throw new SandboxError('INVALID_INPUT', problem, MAKE_A_KEY);
    log('warn', `${problem} ${MAKE_A_KEY}`);
  }
  return { redis, key, log };
}
