/** Converts the host's errors for a failed request into those that Node's HTTP client would emit. */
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

/** Returns undefined if the server just closed the connection, as that error depends on the response's progress. */
export function toSocketError(error: Error & { code?: string }, destination: Destination): Error | undefined {
  const code = error.code === 'UND_ERR_CONNECT_TIMEOUT' ? 'ETIMEDOUT' : (error.code ?? '');
  if (code === 'UND_ERR_SOCKET' || code === 'UND_ERR_RES_CONTENT_LENGTH_MISMATCH') return undefined;
  if (Object.hasOwn(ERRNO, code)) return systemError(code, destination);
  if (destination.skipsVerification && /CERT|SIGNATURE/.test(code))
    error.message += '. The sandbox checks every certificate, even under "rejectUnauthorized: false".';
  return error;
}
