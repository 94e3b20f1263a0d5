/** Calls the worker's services as a guest would. It runs in its own process, because a bad argument may abort Node. */
import { generateKeyPairSync } from 'node:crypto';
import { createServices } from '../../sandboxes/isolate/worker/services.ts';

const pem = ({ privateKey }) => btoa(privateKey.export({ format: 'pem', type: 'pkcs8' }));
const KEYS = [
  generateKeyPairSync('rsa', { modulusLength: 1024 }),
  generateKeyPairSync('ec', { namedCurve: 'P-256' }),
  generateKeyPairSync('ed25519'),
].map(pem);

/** The handles 1 to 3 of each kind are open. */
function withHandles() {
  const services = createServices();
  for (const data of KEYS) services.importPrivateKey({ data });
  for (const format of ['Gzip', 'BrotliDecompress', 'ZstdCompress']) services.openZlibStream({ format });
  for (const algorithm of ['sha256', 'shake128', 'md5']) services.openHash({ algorithm });
  for (const encoding of ['utf-8', 'utf-16le', 'gbk']) services.openDecoder({ encoding });
  for (const [mode, encrypts] of [
    ['gcm', true],
    ['ccm', false],
    ['ocb', false],
  ])
    services.openCipher(
      { algorithm: `aes-128-${mode}`, encrypts, iv: 'A'.repeat(16), authTagLength: 16 },
      Buffer.alloc(16),
    );
  return services;
}

process.on('message', (calls) => {
  const services = withHandles();
  const outcomes = calls.map(([name, args, body]) => {
    try {
      JSON.stringify(services[name](args, body)?.value);
      return 'answered';
    } catch {
      return 'refused';
    }
  });
  // Work that a service has deferred must not crash the process either.
  setImmediate(() => process.send(outcomes));
});
process.send('ready');
