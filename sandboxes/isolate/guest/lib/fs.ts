import { withStandIns } from '../core/api.ts';
import { callbacks } from './fs/callbacks.ts';
import { exists, realpath } from './fs/entries.ts';
import { BY_DESCRIPTOR, BY_PATH, mapOperations } from './fs/operations.ts';
import { constants } from './fs/options.ts';
import { promises } from './fs/promises.ts';
import { Dirent, Stats } from './fs/stats.ts';
import { lazy } from './support/lazy.ts';

export { promises };

export default {
  ...callbacks,
  ...mapOperations({ ...BY_PATH, ...BY_DESCRIPTOR, exists }, (operation) => operation, 'Sync'),
  realpathSync: Object.assign(realpath, { native: realpath }),
  createReadStream: (path: unknown, options?: string | object) => new (lazy.fileStreams().ReadStream)(path, options),
  createWriteStream: (path: unknown, options?: string | object) => new (lazy.fileStreams().WriteStream)(path, options),
  promises: withStandIns('fs/promises', promises),
  constants,
  Dirent,
  Stats,
};
