/** Shows, limits and clears the cache of installed packages. */
import { getErrorMessage, invalidInput } from '../errors.ts';
import { type CacheUsage, PackageCache } from '../packages/cache.ts';
import { parseInRange, SIZE_UNIT } from '../policy/limits.ts';
import type { RuntimeServices } from '../runtime/services.ts';
import { GB, MB } from '../units.ts';

export interface Cache {
  /** With a size such as `20GB`, sets the limit and evicts what exceeds it. Without one, changes nothing. */
  limit(size?: string | number): Promise<CacheUsage>;
  clear(): Promise<CacheUsage>;
}

function parseLimit(size: string | number): number {
  try {
    return parseInRange({ ...SIZE_UNIT, min: MB, max: 2 ** 20 * GB }, size);
  } catch (error) {
    throw invalidInput(`The cache's limit is invalid: ${getErrorMessage(error)}.`, 'Give a size such as 20GB.');
  }
}

export const createCacheOperations = ({ store }: RuntimeServices): Cache => ({
  async limit(size) {
    const cache = new PackageCache(store.dir);
    if (size !== undefined) {
      await cache.setLimit(parseLimit(size));
      await cache.evict();
    }
    return cache.getUsage();
  },
  async clear() {
    const cache = new PackageCache(store.dir);
    await cache.evict(0);
    return cache.getUsage();
  },
});
