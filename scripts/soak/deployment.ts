/**
 * The soak's private deployment: a Redis, a standalone server, a server with two fleet workers, and for containers a
 * Docker engine.
 */
import { type ChildProcess, spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { copyFileSync, mkdirSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { type Daemon, startDaemon } from '../engine/daemon.ts';
import { buildImage } from '../engine/image.ts';
import { type PrivateRedis, startRedis } from '../engine/redis.ts';
import type { Call, Ledger } from './ledger.ts';

export const SANDBOX = join(import.meta.dirname, '../../bin/sandbox.js');
export const SKILLS = join(import.meta.dirname, 'skills');
const random = () => randomBytes(16).toString('hex');

export const SECRETS = { HIDDEN: `hidden-${random()}`, EXPOSED: `exposed-${random()}` };
export const TOKEN = random();
export const PROCESS_SKILLS = ['boxed', 'edit'];
const NO_ENGINE = { DOCKER_HOST: 'unix:///no-engine/docker.sock' };

const policyFor = (host: string, backends: string[], copies: string) => ({
  network: { allow: [host] },
  limits: { timeout: '2min', cpu: '1min' },
  secrets: { HIDDEN: { from: 'env:HIDDEN', hosts: [host] }, EXPOSED: { from: 'env:EXPOSED', expose: true } },
  skills: [
    ...[SKILLS, copies].map((source) => ({ source, secrets: Object.keys(SECRETS) })),
    { source: join(SKILLS, 'safe.js'), idempotent: true },
    { source: join(SKILLS, 'nested.js'), calls: { allow: ['unsafe'] } },
    ...backends.map((backend) => ({ match: `${backend}-*`, backend })),
    { match: 'spin', limits: { cpu: '100ms' } },
  ],
});

/** One run of a server process, from its start to its exit. */
interface Server {
  url: string;
  isKilled: boolean;
}

export class Deployment implements AsyncDisposable {
  /** Each resolves once that side's server is up. */
  servers!: Record<Call['side'], Promise<Server>>;
  readonly members = new Map<string, ChildProcess>();
  redis!: PrivateRedis;
  daemon: Daemon | undefined;
  /** The process backends. */
  readonly backends: string[];
  readonly #folder: string;
  readonly #ledger: Ledger;
  #env: NodeJS.ProcessEnv = {};

  constructor(folder: string, ledger: Ledger, backends: string[]) {
    this.backends = backends;
    this.#folder = folder;
    this.#ledger = ledger;
  }

  at(name: string): string {
    return join(this.#folder, name);
  }

  /** The environment of a process that has its own state folder. */
  envOf(name: string, secrets: object = SECRETS): NodeJS.ProcessEnv {
    return { ...this.#env, ...secrets, SANDBOX_STATE: this.at(`state-${name}`) };
  }

  /** `host` is the one server that the skills may reach. */
  async start(host: string): Promise<void> {
    for (const name of ['engine', 'redis', 'tmp', 'skills']) mkdirSync(this.at(name));
    // A remote caller cannot choose a backend, so the policy does, by the name of a copy.
    for (const backend of this.backends)
      for (const skill of PROCESS_SKILLS)
        copyFileSync(join(SKILLS, `${skill}.py`), this.at(`skills/${backend}-${skill}.py`));
    writeFileSync(this.at('policy.json'), JSON.stringify(policyFor(host, this.backends, this.at('skills'))));
    const engine = this.backends.includes('container') ? await buildImage(await this.startEngine()) : NO_ENGINE;
    const own = Object.entries(process.env).filter(([name]) => !/_proxy$/i.test(name));
    const keys = { SANDBOX_FLEET_KEY: random(), SANDBOX_TOKEN: TOKEN, TMPDIR: this.at('tmp') };
    this.#env = { ...Object.fromEntries(own), ...engine, ...keys };
    // With an append-only file, Redis restarts with its old jobs, and leaves a file to search for secrets.
    this.redis = await startRedis(['--appendonly', 'yes', '--dir', this.at('redis')]);
    this.servers = { local: this.#serve('local'), fleet: this.#serve('fleet') };
    await Promise.all([...Object.values(this.servers), this.startWorker('a'), this.startWorker('b')]);
  }

  async startEngine(): Promise<Daemon> {
    this.daemon = await startDaemon(this.at('engine'));
    return this.daemon;
  }

  async startWorker(name: string): Promise<void> {
    await this.#spawn(name, ['worker', '--redis', this.redis.url, '--name', name], SECRETS);
  }

  /** Kills a server, and starts another on its state. */
  async replaceServer(side: Call['side']): Promise<void> {
    (await this.servers[side]).isKilled = true;
    this.servers[side] = this.stop(side, 'SIGKILL').then(() => this.#serve(side));
    await this.servers[side];
  }

  /** Throws if it has ended by itself, or fails to end well when it is asked to. */
  async stop(name: string, signal: 'SIGTERM' | 'SIGKILL'): Promise<void> {
    const child = this.members.get(name);
    this.members.delete(name);
    if (!child?.kill(signal)) throw new Error(`${name} has died by itself.`);
    const [code] = await once(child, 'exit');
    if (signal === 'SIGTERM' && code !== 0) throw new Error(`${name} has exited with ${code}.`);
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await Promise.allSettled([...this.members.keys()].map((name) => this.stop(name, 'SIGKILL')));
    await Promise.all([this.redis?.kill(), this.daemon?.[Symbol.asyncDispose]()]);
  }

  async #serve(side: Call['side']): Promise<Server> {
    const skills = [SKILLS, this.at('skills')].flatMap((dir) =>
      readdirSync(dir).flatMap((name) => ['--skills', join(dir, name)]),
    );
    const args = ['serve', '--port', '0', '--policy', this.at('policy.json'), ...skills];
    const [more, env] = side === 'fleet' ? [['--redis', this.redis.url], {}] : [[], SECRETS];
    return { url: JSON.parse(await this.#spawn(side, [...args, ...more], env)).url, isKilled: false };
  }

  /** Resolves with the line by which it says that it is up. */
  async #spawn(name: string, args: string[], more: object): Promise<string> {
    const env = this.envOf(name, more);
    const child = spawn(process.execPath, [SANDBOX, ...args, '--json'], { env });
    this.members.set(name, child);
    createInterface({ input: child.stderr }).on('line', (line) => {
      this.#ledger.search(`${name}: ${line}`, line);
      if (!line.startsWith('{') || line.includes('"msg":"internal error')) console.error(`${name}: ${line}`);
    });
    for await (const line of createInterface({ input: child.stdout })) return line;
    throw new Error(`${name} did not start.`);
  }
}
