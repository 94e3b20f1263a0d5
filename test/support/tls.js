import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:https';
import { join } from 'node:path';
import { folder } from './sandbox.js';
import { serve } from './server.js';

const keys = folder();
const request = 'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key -out cert -subj /CN=api.test';
execFileSync('openssl', [...request.split(' '), '-addext', 'subjectAltName=DNS:api.test'], {
  cwd: keys,
  stdio: 'pipe',
});
const identity = { key: readFileSync(join(keys, 'key')), cert: readFileSync(join(keys, 'cert')) };

/** The environment in which a new Node process trusts these servers. */
export const TRUST = { NODE_EXTRA_CA_CERTS: join(keys, 'cert') };

/** A server on loopback with a certificate for api.test. */
export const serveTls = (handle) => serve(handle, (listener) => createServer(identity, listener));
