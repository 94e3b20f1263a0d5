/** Implements the `sandbox cache` commands. */
import type { CacheUsage } from '../../packages/cache.ts';
import { formatSize, MB } from '../../units.ts';
import { formatColumns } from '../terminal.ts';
import { type Action, toResult } from './action.ts';

const formatUsage = ({ bytes, limitBytes }: CacheUsage) =>
  formatColumns([
    ['Used', `${Math.ceil(bytes / MB)}MB`],
    ['Limit', formatSize(limitBytes)],
  ]);

export const CACHE_ACTIONS = {
  'cache limit': async ({ cache }, [size]) => toResult(await cache.limit(size), formatUsage),
  'cache clear': async ({ cache }) => toResult(await cache.clear(), formatUsage),
} satisfies Record<string, Action>;
