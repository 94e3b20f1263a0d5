/** Finds a call's dependencies in the image or in the cache, or says what would have to be downloaded. */
import * as z from 'zod/mini';
import type { EffectivePolicy } from '../../../policy/effective.ts';
import type { Declared } from '../../../skill/dependencies.ts';
import { GB, KB } from '../../../units.ts';
import type { ContainerPool } from '../pool.ts';
import { npmRegistries, pipRegistries, type Registries } from '../registries.ts';
import type { Setting } from '../run.ts';
import { CacheEntry } from './cache.ts';
import { runErrand, spoiled } from './errand.ts';

export interface Wanted {
  declared: Declared;
  digest: string;
  image: string;
  policy: EffectivePolicy;
  signal: AbortSignal;
  caller?: string;
}

export interface Supply {
  /** Undefined until they are installed. */
  find(): Promise<Setting['dependencies']>;
  install(): Promise<void>;
}

/** No package's code runs in a probe, so it can be believed. */
const probed = z.object({ isSatisfied: z.boolean(), index: z.string(), files: z.string() });
/** An install's own word, which only sizes the room that its archive is unpacked in. */
const installed = z.object({
  bytes: z.int().check(z.gte(0), z.lte(4 * GB)),
  entries: z.int().check(z.gte(0), z.lte(1e6)),
});
/**
 * That room raises the kernel's cap on memory, so the archive's real size bounds it. A file of one byte grows the most:
 * from 1 KB in the archive to a page and its entry.
 */
const MOST_GROWTH = 6;
const NO_REGISTRY: Registries = { sources: [], env: {} };

export class Installer {
  readonly #pool: ContainerPool;
  readonly #state: string;
  /** Asking npm or pip takes longer than a call. */
  readonly #registries = new Map<string, Registries>();

  constructor(pool: ContainerPool, state: string) {
    this.#pool = pool;
    this.#state = state;
  }

  /** Undefined if the image has it all. Nothing is downloaded here, and none of the skill runs. */
  async supplyFor(wanted: Wanted): Promise<Supply | undefined> {
    const { pip, npm } = wanted.declared;
    const requirements = `${pip.join('\n')}\n`;
    const probe = pip.length > 0 ? await this.#probe(requirements, wanted) : undefined;
    const needsPip = probe?.isSatisfied === false;
    if (!needsPip && !npm) return undefined;

    const [ofPip, ofNpm] = await Promise.all([
      needsPip ? this.#ask(probe.index, () => pipRegistries(probe)) : NO_REGISTRY,
      npm ? this.#ask('npm', npmRegistries) : NO_REGISTRY,
    ]);
    const registries = { sources: [...ofPip.sources, ...ofNpm.sources], env: { ...ofPip.env, ...ofNpm.env } };
    const lists = {
      'requirements.txt': needsPip ? requirements : undefined,
      'package.json': npm?.manifest,
      'package-lock.json': npm?.lock,
      npmrc: ofNpm.npmrc,
    };
    const entry = new CacheEntry<z.infer<typeof installed>>(this.#state, [
      wanted.digest,
      lists,
      wanted.image,
      registries.env,
    ]);
    const find = async () => {
      const [facts, archive] = [await entry.read(), await entry.archive()];
      if (!facts || !archive) return undefined;
      const claimed = facts.bytes + facts.entries * 2 * KB;
      return { ...archive, unpackedBytes: Math.min(claimed, archive.bytes * MOST_GROWTH) };
    };
    const install = () =>
      entry.fill(wanted.signal, find, async (keep) => {
        const { data } = installed.safeParse(
          await runErrand(this.#pool, { ...wanted, task: 'install', lists, registries, keep }),
        );
        if (!data) throw spoiled();
        return data;
      });
    return { find, install };
  }

  async #probe(requirements: string, wanted: Wanted): Promise<z.infer<typeof probed>> {
    const entry = new CacheEntry<z.infer<typeof probed>>(this.#state, ['probe', requirements, wanted.image]);
    const errand = {
      ...wanted,
      task: 'probe' as const,
      lists: { 'requirements.txt': requirements },
      registries: NO_REGISTRY,
    };
    const known = await entry.read();
    if (known) return known;
    await entry.fill(
      wanted.signal,
      () => entry.read(),
      async () => probed.parse(await runErrand(this.#pool, errand)),
    );
    return probed.parse(await entry.read());
  }

  async #ask(key: string, ask: () => Promise<Registries>): Promise<Registries> {
    const registries = this.#registries.get(key) ?? (await ask());
    this.#registries.set(key, registries);
    return registries;
  }
}
