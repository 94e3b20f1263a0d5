/** Certificates and an HTTPS server for tests. */
import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:https';
import { join } from 'node:path';
import { folder, script } from './sandbox.js';
import { serve } from './server.js';

const REQUEST = 'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key -out cert';

/** A new key, and a certificate for `name` that it has signed itself. */
export function identityOf(name) {
  const cwd = folder();
  const names = ['-subj', `/CN=${name}`, '-addext', `subjectAltName=DNS:${name}`];
  execFileSync('openssl', [...REQUEST.split(' '), ...names], { cwd, stdio: 'pipe' });
  return { key: readFileSync(join(cwd, 'key')), cert: readFileSync(join(cwd, 'cert')) };
}

/** The environment in which a new Node process trusts api.test, and these too. */
export const trusting = (...others) => ({
  NODE_EXTRA_CA_CERTS: script([API, ...others].map(({ cert }) => cert).join(''), 'certs.pem'),
});

const API = identityOf('api.test');
export const TRUST = trusting();

/** A server on loopback, by default with the certificate for api.test. */
export const serveTls = (handle, options = API) => serve(handle, (listener) => createServer(options, listener));
