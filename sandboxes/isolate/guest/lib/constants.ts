/** The old module that has the constants of `os` and `fs` in one. graceful-fs asks for it. */
import { constants } from './fs/constants.ts';
import { dlopen, errno, priority, signals } from './os/constants.ts';

export default { ...dlopen, ...errno, ...priority, ...signals, ...constants };
