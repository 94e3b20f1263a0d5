/** Node's `crypto`, loaded on first use. */
let isUsed = false;

export function crypto(): typeof import('node:crypto') {
  isUsed = true;
  return process.getBuiltinModule('node:crypto');
}

/**
 * Some of Node's functions leave errors in OpenSSL's queue, which belongs to the process, and others report what they
 * find there as their own. `getFips` empties it.
 */
export function clearOpenSslErrors(): void {
  if (isUsed) crypto().getFips();
}
