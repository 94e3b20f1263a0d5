/** Implements the deprecated `node:constants`, which combines those of `os` and `fs`. graceful-fs requires it. */
import { callWorker } from '../core/api.ts';
import { constants } from './fs/constants.ts';

const { dlopen, errno, priority, signals } = callWorker('osConstants', null).value;

export default { ...dlopen, ...errno, ...priority, ...signals, ...constants };
