/** The host's reasons for a failed exchange, as the errors that Node's own client would give. */
import { codedError } from '../support/errors.ts';
import type { Destination } from './socket.ts';

const ERRNO: Record<string, number> = {
  ENOTFOUND: -3008,
  EAI_AGAIN: -3001,
  ECONNREFUSED: -111,
  EHOSTUNREACH: -113,
  ENETUNREACH: -101,
  ETIMEDOUT: -110,
};

export const connectionResetError = (message: string): Error => codedError(Error, 'ECONNRESET', message);

export function systemError(code: string, { host, port }: Destination): Error {
  const isLookup = code === 'ENOTFOUND' || code === 'EAI_AGAIN';
  const [syscall, place] = isLookup ? ['getaddrinfo', { hostname: host }] : ['connect', { address: host, port }];
  const error = new Error(`${syscall} ${code} ${isLookup ? host : `${host}:${port}`}`);
  return Object.assign(error, { errno: ERRNO[code], code, syscall, ...place });
}

/** Nothing where the server only closed the connection: what that means depends on how far the response had come. */
export function toSocketError(error: Error & { code?: string }, destination: Destination): Error | undefined {
  const code = error.code === 'UND_ERR_CONNECT_TIMEOUT' ? 'ETIMEDOUT' : (error.code ?? '');
  if (code === 'UND_ERR_SOCKET' || code === 'UND_ERR_RES_CONTENT_LENGTH_MISMATCH') return undefined;
  if (Object.hasOwn(ERRNO, code)) return systemError(code, destination);
  if (destination.skipsVerification && /CERT|SIGNATURE/.test(code))
    error.message += '. The sandbox checks every certificate, even under "rejectUnauthorized: false".';
  return error;
}
