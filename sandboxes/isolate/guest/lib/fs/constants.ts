/** `fs.constants`, with the values of the worker's own Node. */
import { service } from '../../core/api.ts';

export const constants = service('fsConstants', null).value;
Object.setPrototypeOf(constants, null);
