/** A member's two connections to Redis, for publishing and for listening. Nothing waits while they are down. */
import { EventEmitter, once } from 'node:events';
import { Redis, type RedisOptions } from 'ioredis';
import manifest from '../../package.json' with { type: 'json' };
import { guardEndpoint } from '../broker/own-services.ts';
import { codeOf, messageOf, SandboxError } from '../errors.ts';
import { isAddress } from '../policy/hosts.ts';
import { Seal } from '../seal.ts';
import type { FleetSettings, Log } from './settings.ts';

const PING_MS = 1000;
/** A Redis that takes longer over anything is as good as away. */
const PATIENCE_MS = 3000;
const IMPATIENT: RedisOptions = {
  enableOfflineQueue: false,
  autoResendUnfulfilledCommands: false,
  autoResubscribe: false,
  maxRetriesPerRequest: 0,
  socketTimeout: PATIENCE_MS,
};
const REFUSAL = /^(NOAUTH|WRONGPASS|NOPERM|DENIED|ERR DB index)/;

export class Bus extends EventEmitter<{ change: []; refused: [reason: string] }> implements Disposable {
  /**
   * It is bound to the release, so that no worker gets a policy with a key that it would pass over. Its name is in that
   * of every queue and channel, so members with another key or release never meet.
   */
  readonly seal: Seal;
  readonly prefix: string;
  readonly log: Log;
  readonly commands: Redis;
  isUp = false;
  readonly #settings: FleetSettings;
  readonly #listener: Redis;
  readonly #handlers = new Map<string, (message: Buffer) => void>();
  readonly #owned = new DisposableStack();
  #isSubscribed = false;
  #trouble: string | undefined;

  constructor(settings: FleetSettings) {
    super();
    const { redis, key, log } = settings;
    this.#settings = settings;
    this.log = log;
    // Channels, unlike keys, are shared by all of a server's databases.
    this.seal = new Seal(Buffer.from(key), manifest.name, manifest.version, String(redis.db));
    this.prefix = `${manifest.name}:${this.seal.name}`;
    [this.commands, this.#listener] = [this.#connect(), this.#connect()];
    this.#listener
      .on('messageBuffer', (channel, message) => this.#handlers.get(String(channel))?.(message))
      .on('ready', () => this.#subscribe());
    this.#owned.use(guardEndpoint(redis.host, redis.port));
    this.#owned.use(setInterval(() => this.#ping(), PING_MS));
  }

  /** One more connection, which is its caller's to end. */
  open(options: RedisOptions): Redis {
    const { isSecure, ...where } = this.#settings.redis;
    const tls = isSecure ? { servername: isAddress(where.host) ? undefined : where.host } : undefined;
    const retryStrategy = (tries: number) => Math.min(50 * tries, 500);
    return new Redis({ ...where, tls, retryStrategy, connectTimeout: PATIENCE_MS, disconnectTimeout: 0, ...options });
  }

  /** Call it before `start`. */
  listen(channel: string, handler: (message: Buffer) => void): void {
    this.#handlers.set(`${this.prefix}:${channel}`, handler);
  }

  /** Throws if Redis turns us away. One that is only away is tried again and again, in the background. */
  async start(): Promise<void> {
    const signal = AbortSignal.timeout(PATIENCE_MS);
    const [reason] = await Promise.race(['change', 'refused'].map((name) => once(this, name, { signal }))).catch(
      () => [],
    );
    if (!reason) return;
    const hint = "Give its password in the URL or in SANDBOX_REDIS_PASSWORD, and check the URL's user and database.";
    throw new SandboxError('INVALID_INPUT', `Redis refuses this connection: ${reason}`, hint);
  }

  /** Resolves with how many have heard it, or with undefined if that is not known. */
  publish(channel: string, message: Buffer | string): Promise<number | undefined> {
    return this.commands.publish(`${this.prefix}:${channel}`, message).catch(() => undefined);
  }

  [Symbol.dispose](): void {
    this.#owned.dispose();
  }

  #connect(): Redis {
    const connection = this.#owned.adopt(this.open(IMPATIENT), (opened) => opened.disconnect());
    return connection
      .on('error', (error) => this.#complain(error))
      .on('ready', () => this.#review())
      .on('close', () => {
        if (connection === this.#listener) this.#isSubscribed = false;
        this.#review();
      });
  }

  async #subscribe(): Promise<void> {
    try {
      await this.#listener.subscribe(...this.#handlers.keys());
      this.#isSubscribed = true;
      this.#review();
    } catch (error) {
      this.#complain(error);
    }
  }

  /** Only a connection that is waiting for an answer can notice that none comes. */
  #ping(): void {
    for (const connection of [this.commands, this.#listener]) connection.ping().catch(() => {});
    if (this.#listener.status === 'ready' && !this.#isSubscribed) this.#subscribe();
  }

  #complain(error: unknown): void {
    const trouble = codeOf(error) ?? messageOf(error);
    const isHeard = REFUSAL.test(trouble) && this.emit('refused', trouble);
    if (trouble !== this.#trouble && !isHeard && !this.#owned.disposed)
      this.log('error', 'Redis cannot be reached', { cause: trouble });
    this.#trouble = trouble;
  }

  #review(): void {
    const isUp = this.#isSubscribed && this.commands.status === 'ready';
    if (isUp === this.isUp || this.#owned.disposed) return;
    this.isUp = isUp;
    if (isUp) this.#trouble = undefined;
    this.log(isUp ? 'info' : 'error', isUp ? 'connected to Redis' : 'lost Redis', { fleet: this.seal.name });
    this.emit('change');
  }
}
