/** Implements the deprecated `node:constants`, which combines those of `os` and `fs`. graceful-fs requires it. */
import { service } from '../core/api.ts';
import { constants } from './fs/constants.ts';

const { dlopen, errno, priority, signals } = service('osConstants', null).value;

export default { ...dlopen, ...errno, ...priority, ...signals, ...constants };
