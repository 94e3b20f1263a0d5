/** `fs.constants`, with the values of the worker's own Node. */
import { callWorker } from '../../core/api.ts';

export const constants = callWorker('fsConstants', null).value;
Object.setPrototypeOf(constants, null);
