/** Manages a fleet member's two Redis connections, for commands and pub/sub. Commands fail fast if Redis is down. */
import { EventEmitter, once } from 'node:events';
import { Redis, type RedisOptions } from 'ioredis';
import packageJson from '../../package.json' with { type: 'json' };
import { guardEndpoint } from '../broker/own-services.ts';
import { EncryptionKey } from '../encryption.ts';
import { getErrorCode, getErrorMessage, invalidInput } from '../errors.ts';
import { isAddress } from '../policy/hosts.ts';
import type { FleetSettings, Log } from './settings.ts';

const PING_INTERVAL_MS = 1000;
/** Redis counts as down if any operation takes longer than this. */
const REDIS_TIMEOUT_MS = 3000;
const FAIL_FAST_OPTIONS: RedisOptions = {
  enableOfflineQueue: false,
  autoResendUnfulfilledCommands: false,
  autoResubscribe: false,
  maxRetriesPerRequest: 0,
  socketTimeout: REDIS_TIMEOUT_MS,
};
const ACCESS_ERROR = /^(NOAUTH|WRONGPASS|NOPERM|DENIED|ERR DB index)/;

export class RedisBus extends EventEmitter<{ change: []; refused: [reason: string] }> implements Disposable {
  /**
   * Derived from the fleet key and the release, so that no worker gets a policy with a key that it does not know and
   * would ignore. Its name is part of every queue and channel name, so members with another key or release never meet.
   */
  readonly key: EncryptionKey;
  readonly prefix: string;
  readonly log: Log;
  readonly commands: Redis;
  isUp = false;
  readonly #settings: FleetSettings;
  readonly #subscriber: Redis;
  readonly #handlers = new Map<string, (message: Buffer) => void>();
  readonly #resources = new DisposableStack();
  #isSubscribed = false;
  #lastError: string | undefined;

  constructor(settings: FleetSettings) {
    super();
    const { redis, key, log } = settings;
    this.#settings = settings;
    this.log = log;
    // The database number is included because all databases of a Redis server share their pub/sub channels.
    this.key = new EncryptionKey(Buffer.from(key), packageJson.name, packageJson.version, String(redis.db));
    this.prefix = `${packageJson.name}:${this.key.id}`;
    [this.commands, this.#subscriber] = [this.#connect(), this.#connect()];
    this.#subscriber
      .on('messageBuffer', (channel, message) => this.#handlers.get(String(channel))?.(message))
      .on('ready', () => this.#subscribe());
    this.#resources.use(guardEndpoint(redis.host, redis.port));
    this.#resources.use(setInterval(() => this.#ping(), PING_INTERVAL_MS));
  }

  /** Opens an additional connection, which the caller must close. */
  openConnection(options: RedisOptions): Redis {
    const { isSecure, ...address } = this.#settings.redis;
    const tls = isSecure ? { servername: isAddress(address.host) ? undefined : address.host } : undefined;
    const retryStrategy = (attempt: number) => Math.min(50 * attempt, 500);
    const timeouts = { connectTimeout: REDIS_TIMEOUT_MS, disconnectTimeout: 0 };
    return new Redis({ ...address, tls, retryStrategy, ...timeouts, ...options });
  }

  /** Subscribes to a channel. Call this before `start`. */
  onMessage(channel: string, handler: (message: Buffer) => void): void {
    this.#handlers.set(`${this.prefix}:${channel}`, handler);
  }

  /** Throws if Redis rejects the credentials or the database. If Redis is only down, retries in the background. */
  async start(): Promise<void> {
    const signal = AbortSignal.timeout(REDIS_TIMEOUT_MS);
    const firstEvent = Promise.race(['change', 'refused'].map((name) => once(this, name, { signal })));
    const [reason] = await firstEvent.catch(() => []);
    if (!reason) return;
    const hint = "Give its password in the URL or in SANDBOX_REDIS_PASSWORD, and check the URL's user and database.";
    throw invalidInput(`Redis refuses this connection: ${reason}`, hint);
  }

  /** Resolves with the number of subscribers that received the message, or with undefined if publishing failed. */
  publish(channel: string, message: Buffer | string): Promise<number | undefined> {
    return this.commands.publish(`${this.prefix}:${channel}`, message).catch(() => undefined);
  }

  [Symbol.dispose](): void {
    this.#resources.dispose();
  }

  #connect(): Redis {
    const connection = this.#resources.adopt(this.openConnection(FAIL_FAST_OPTIONS), (opened) => opened.disconnect());
    return connection
      .on('error', (error) => this.#reportError(error))
      .on('ready', () => this.#updateStatus())
      .on('close', () => {
        if (connection === this.#subscriber) this.#isSubscribed = false;
        this.#updateStatus();
      });
  }

  async #subscribe(): Promise<void> {
    try {
      await this.#subscriber.subscribe(...this.#handlers.keys());
      this.#isSubscribed = true;
      this.#updateStatus();
    } catch (error) {
      this.#reportError(error);
    }
  }

  /** An idle connection cannot notice that Redis has stopped responding, so both are pinged regularly. */
  #ping(): void {
    for (const connection of [this.commands, this.#subscriber]) connection.ping().catch(() => {});
    if (this.#subscriber.status === 'ready' && !this.#isSubscribed) this.#subscribe();
  }

  #reportError(error: unknown): void {
    const cause = getErrorCode(error) ?? getErrorMessage(error);
    const isHandled = ACCESS_ERROR.test(cause) && this.emit('refused', cause);
    if (cause !== this.#lastError && !isHandled && !this.#resources.disposed)
      this.log('error', 'Redis cannot be reached', { cause });
    this.#lastError = cause;
  }

  #updateStatus(): void {
    const isUp = this.#isSubscribed && this.commands.status === 'ready';
    if (isUp === this.isUp || this.#resources.disposed) return;
    this.isUp = isUp;
    if (isUp) this.#lastError = undefined;
    this.log(isUp ? 'info' : 'error', isUp ? 'connected to Redis' : 'lost Redis', { fleet: this.key.id });
    this.emit('change');
  }
}
