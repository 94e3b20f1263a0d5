/** Implements the deprecated `node:constants`, which combines those of `os` and `fs`. graceful-fs requires it. */
import { constants } from './fs/constants.ts';
import { dlopen, errno, priority, signals } from './os/constants.ts';

export default { ...dlopen, ...errno, ...priority, ...signals, ...constants };
