/** Implements the functions of `node:net` that need no socket. */
import { callWorker } from '../core/api.ts';

const isIP = (text: unknown): number => callWorker('ipVersion', `${text}`).value;

export default { isIP, isIPv4: (text: unknown) => isIP(text) === 4, isIPv6: (text: unknown) => isIP(text) === 6 };
