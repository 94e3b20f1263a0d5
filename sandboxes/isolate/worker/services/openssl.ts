/** Loads Node's `crypto` on first use, and clears OpenSSL's state between calls. */
let isUsed = false;

export function crypto(): typeof import('node:crypto') {
  isUsed = true;
  return process.getBuiltinModule('node:crypto');
}

/** Empties OpenSSL's process-wide error queue, whose stale errors Node would report in a later call. */
export function clearOpenSslErrors(): void {
  // Node empties the queue as a side effect of this call.
  if (isUsed) crypto().getFips();
}
