/** Manages a fleet member's two Redis connections, for commands and pub/sub. Commands fail fast if Redis is down. */
import { EventEmitter, once } from 'node:events';
import { type ConnectionOptions, createSecureContext } from 'node:tls';
import { Redis, type RedisOptions } from 'ioredis';
import packageJson from '../../package.json' with { type: 'json' };
import { guardEndpoint } from '../broker/own-services.ts';
import { listTrustedCertificates } from '../broker/transport/trusted-certificates.ts';
import { EncryptionKey } from '../encryption.ts';
import { invalidInput } from '../errors.ts';
import { isAddress } from '../policy/hosts.ts';
import { describeRedisError, isFromReplica, type Refusal, toRefusal } from './redis-errors.ts';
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

const createTlsOptions = (host: string): ConnectionOptions => ({
  servername: isAddress(host) ? undefined : host,
  secureContext: createSecureContext({ ca: listTrustedCertificates() }),
});

export class RedisBus extends EventEmitter<{ change: []; refused: [Refusal] }> implements Disposable {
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
  readonly #tls: ConnectionOptions | undefined;
  readonly #subscriber: Redis;
  readonly #handlers = new Map<string, (message: Buffer) => void>();
  readonly #resources = new DisposableStack();
  #isSubscribed = false;
  #lastError: string | undefined;

  constructor(settings: FleetSettings) {
    super();
    const { redis, key, log } = settings;
    this.#settings = settings;
    this.#tls = redis.isSecure ? createTlsOptions(redis.host) : undefined;
    this.log = log;
    // The database number is included because all databases of a Redis server share their pub/sub channels.
    this.key = new EncryptionKey(Buffer.from(key), packageJson.name, packageJson.version, String(redis.db));
    // The braces put all keys in one hash slot, which BullMQ's scripts need on a Redis that is sharded.
    this.prefix = `${packageJson.name}:{${this.key.id}}`;
    [this.commands, this.#subscriber] = [this.#connect(), this.#connect()];
    this.#subscriber
      .on('messageBuffer', (channel, message) => this.#handlers.get(String(channel))?.(message))
      .on('ready', () => this.#subscribe());
    this.#resources.use(guardEndpoint(redis.host, redis.port));
    this.#resources.use(setInterval(() => this.#ping(), PING_INTERVAL_MS));
  }

  /** Opens an additional connection, which the caller must close. */
  openConnection(options: RedisOptions): Redis {
    const [{ isSecure: _, ...address }, tls] = [this.#settings.redis, this.#tls];
    const retryStrategy = (attempt: number) => Math.min(50 * attempt, 500);
    const timeouts = { connectTimeout: REDIS_TIMEOUT_MS, disconnectTimeout: 0 };
    // The ready check needs INFO, which a limited user may not run.
    return new Redis({ ...address, tls, retryStrategy, enableReadyCheck: false, ...timeouts, ...options });
  }

  /** Subscribes to a channel. Call this before `start`. */
  onMessage(channel: string, handler: (message: Buffer) => void): void {
    this.#handlers.set(`${this.prefix}:${channel}`, handler);
  }

  /** Throws if Redis rejects the credentials or the database, or TLS fails. If Redis is only down, retries in the background. */
  async start(): Promise<void> {
    const signal = AbortSignal.timeout(REDIS_TIMEOUT_MS);
    const firstEvent = Promise.race(['change', 'refused'].map((name) => once(this, name, { signal })));
    const [refusal]: Refusal[] = await firstEvent.catch(() => []);
    if (refusal) throw invalidInput(`Redis cannot be used: ${refusal.reason}`, refusal.hint);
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

  /**
   * An idle connection cannot notice that Redis has stopped responding, or has become a replica in a failover. Deleting
   * a key that does not exist tests for both, and works even if Redis is full.
   */
  #ping(): void {
    this.commands.del(`${this.prefix}:ping`).catch((error) => isFromReplica(error) && this.#reconnect(error));
    this.#subscriber.ping().catch(() => {});
    if (this.#subscriber.status === 'ready' && !this.#isSubscribed) this.#subscribe();
  }

  /** A replica keeps its connections open, while its name already leads to the new primary. */
  #reconnect(cause: unknown): void {
    this.#reportError(cause);
    for (const connection of [this.commands, this.#subscriber])
      if (connection.status === 'ready') connection.disconnect(true);
  }

  #reportError(error: unknown): void {
    const [cause, refusal] = [describeRedisError(error), toRefusal(error)];
    const isHandled = refusal && this.emit('refused', refusal);
    if (cause !== this.#lastError && !isHandled && !this.#resources.disposed)
      this.log('error', 'Redis cannot be reached', { cause, hint: refusal?.hint });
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
