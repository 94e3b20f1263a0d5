/** Tells the errors of a Redis connection that need a change of settings from those that pass by themselves. */
import { getErrorCode, getErrorMessage } from '../errors.ts';

export interface Refusal {
  reason: string;
  hint: string;
}

/** By the error's code, or the start of Redis's reply. The first match counts. */
const HINTS: [cause: RegExp, hint: string][] = [
  [
    /^(NOAUTH|WRONGPASS|DENIED|ERR DB index|ERR SELECT)/,
    "Give its password in the URL or in SANDBOX_REDIS_PASSWORD, and check the URL's user and database.",
  ],
  [/^NOPERM/, 'Give its user the rules `~skill-sandbox:* &skill-sandbox:* +@all -@dangerous`.'],
  [
    /ALERT_CERTIFICATE_REQUIRED/,
    'Client certificates are not supported. Set `tls-auth-clients no`, and use a password.',
  ],
  [/^ERR_TLS_CERT_ALTNAME_INVALID/, 'In the URL, use a name that its certificate has.'],
  [/^CERT_(HAS_EXPIRED|NOT_YET_VALID)/, "Renew its certificate, or correct this machine's clock."],
  [
    /SELF_SIGNED_CERT|^UNABLE_TO_(GET_ISSUER|VERIFY)/,
    "Add the certificate of its CA to the system's store, or name that file in NODE_EXTRA_CA_CERTS.",
  ],
  [/^ERR_SSL_(WRONG_VERSION_NUMBER|PACKET_LENGTH_TOO_LONG)/, 'That port has no TLS. Use redis://, or its TLS port.'],
];

export const describeRedisError = (error: unknown): string => getErrorCode(error) ?? getErrorMessage(error);

export function toRefusal(error: unknown): Refusal | undefined {
  const hint = HINTS.find(([pattern]) => pattern.test(describeRedisError(error)))?.[1];
  // OpenSSL's message has its source file and line, and its `reason` has not.
  return hint ? { reason: Object(error).library ? Object(error).reason : getErrorMessage(error), hint } : undefined;
}

export const isFromReplica = (error: unknown): boolean => getErrorMessage(error).startsWith('READONLY');
