/** Implements the `sandbox cache` commands. */
import { getErrorMessage, invalidInput } from '../../errors.ts';
import { type CacheUsage, PackageCache } from '../../packages/cache.ts';
import { parseInRange, SIZE_UNIT } from '../../policy/limits.ts';
import { formatSize, GB, MB } from '../../units.ts';
import { formatColumns } from '../terminal.ts';
import { type Action, toResult } from './action.ts';

const formatUsage = ({ bytes, limitBytes }: CacheUsage) =>
  formatColumns([
    ['Used', `${Math.ceil(bytes / MB)}MB`],
    ['Limit', formatSize(limitBytes)],
  ]);

function parseLimit(size: string): number {
  try {
    return parseInRange({ ...SIZE_UNIT, min: MB, max: 2 ** 20 * GB }, size);
  } catch (error) {
    throw invalidInput(`The cache's limit is invalid: ${getErrorMessage(error)}.`, 'Give a size such as 20GB.');
  }
}

export const CACHE_ACTIONS = {
  async 'cache limit'(_sandbox, [size], _flags, { store }) {
    const cache = new PackageCache(store.dir);
    if (size !== undefined) {
      await cache.setLimit(parseLimit(size));
      await cache.evict();
    }
    return toResult(await cache.getUsage(), formatUsage);
  },
  async 'cache clear'(_sandbox, _args, _flags, { store }) {
    const cache = new PackageCache(store.dir);
    await cache.evict(0);
    return toResult(await cache.getUsage(), formatUsage);
  },
} satisfies Record<string, Action>;
