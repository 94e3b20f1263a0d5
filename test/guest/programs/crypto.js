/** Differential tests of `node:crypto`. */
export default {
  'hashes at once, in steps and from a copy': ({ require, show }) => {
    const { hash, createHash, createHmac, createSecretKey, Hash, Hmac } = require('node:crypto');
    const [begun, mac] = [createHash('sha3-256').update('a'), createHmac('sha1', createSecretKey('6b', 'hex'))];
    show(
      () => [hash('sha1', 'é'), hash('md5', new Uint8Array(1), 'base64url'), hash('md5', '', 'buffer')],
      () => hash('shake128', 'a', { outputLength: 4 }),
      () => [begun.copy().update('b').digest('hex'), begun.digest('hex'), begun instanceof Hash, mac instanceof Hmac],
      () => [mac.digest('hex'), mac.digest('hex'), begun.constructor.name, mac.constructor.name],
      () => begun.digest(),
      () => hash('md5', 'a', 'nope'),
      () => createHmac('nope', 'k'),
      () => createHmac('md5', undefined),
    );
  },
  'uses hashes as streams': async ({ require }) => {
    const { createHash, createHmac } = require('node:crypto');
    const ended = createHash('md5').setEncoding('hex').end('text');
    console.log(ended.read(), ended instanceof require('node:stream').Transform);
    require('node:fs').writeFileSync('a', 'x'.repeat(2e5));
    const hash = createHash('sha256');
    await require('node:stream/promises').pipeline(require('node:fs').createReadStream('a'), hash);
    console.log(hash.digest('hex'));
    for await (const mac of require('node:stream').Readable.from(['a', 'b']).pipe(createHmac('md5', 'k')))
      console.log(mac);
  },
  'derives keys with PBKDF2': ({ require, settle }) => {
    const { pbkdf2, pbkdf2Sync } = require('node:crypto');
    return settle(
      () => pbkdf2Sync('pässword', 'salt', 100, 20, 'sha512'),
      () => require('node:util').promisify(pbkdf2)(new Uint8Array(2), new ArrayBuffer(1), 1, 8, 'sha1'),
      () => pbkdf2Sync('p', 's', 0, 8, 'sha1'),
      () => pbkdf2Sync('p', 's', 1, 8),
      () => pbkdf2('p', 's', 1, 8, 'nope', () => {}),
      () => pbkdf2Sync(undefined, 's', 1, 8, 'sha1'),
    );
  },
  'derives keys with scrypt': ({ require, settle }) => {
    const { scrypt, scryptSync } = require('node:crypto');
    return settle(
      () => scryptSync('password', 'salt', 16),
      () => require('node:util').promisify(scrypt)('p', 's', 8, { N: 16, r: 2, p: 2 }),
      () => scryptSync('p', 's', 8, { N: 3 }),
      () => scryptSync('p', 's', 8, { N: 2 ** 20 }),
    );
  },
  'derives keys with HKDF': ({ require, settle }) => {
    const { hkdf, hkdfSync, createSecretKey } = require('node:crypto');
    return settle(
      () => hkdfSync('sha256', 'key', 'salt', 'info', 10),
      () => require('node:util').promisify(hkdf)('sha1', createSecretKey('key'), '', '', 4),
      () => hkdfSync('sha1', 'key', '', '', 1e6),
    );
  },
  'encrypts and decrypts in the plain modes': ({ require }) => {
    const { createCipheriv, createDecipheriv } = require('node:crypto');
    for (const mode of ['cbc', 'ctr', 'cfb', 'ecb']) {
      for (const encoding of ['hex', 'base64']) {
        const args = [`aes-256-${mode}`, Buffer.alloc(32, 1), mode === 'ecb' ? null : Buffer.alloc(16, 2)];
        const [cipher, decipher] = [createCipheriv(...args), createDecipheriv(...args)];
        const secret = cipher.update('fifteen letters✓ and more', 'utf8', encoding) + cipher.final(encoding);
        console.log(secret, decipher.update(secret, encoding, 'utf8') + decipher.final('utf8'));
      }
    }
  },
  'authenticates with GCM, CCM and ChaCha20-Poly1305': ({ require, show }) => {
    const { createCipheriv, createDecipheriv } = require('node:crypto');
    for (const name of ['aes-256-gcm', 'aes-256-ccm', 'chacha20-poly1305']) {
      const args = [name, Buffer.alloc(32, 1), Buffer.alloc(12, 2), { authTagLength: 16 }];
      const cipher = createCipheriv(...args).setAAD(Buffer.from('header'), { plaintextLength: 4 });
      const secret = Buffer.concat([cipher.update('text'), cipher.final()]);
      const open = (header) => {
        const decipher = createDecipheriv(...args).setAuthTag(cipher.getAuthTag());
        return `${decipher.setAAD(Buffer.from(header), { plaintextLength: 4 }).update(secret)}${decipher.final()}`;
      };
      show(
        () => [secret, cipher.getAuthTag()],
        () => open('header'),
        () => open('forged'),
      );
    }
  },
  'rejects the misuse of a cipher': ({ require, explain }) => {
    const { createCipheriv, createDecipheriv } = require('node:crypto');
    const key = Buffer.alloc(16);
    const unpadded = createCipheriv('aes-128-cbc', key, key).setAutoPadding(false);
    const wrong = createDecipheriv('aes-128-cbc', key, key);
    return explain(
      () => createCipheriv('nope', key, key),
      () => createCipheriv('aes-256-cbc', key, key),
      () => createCipheriv('aes-128-cbc', key, 'short'),
      () => createCipheriv('aes-128-gcm', key, key).getAuthTag(),
      () => createDecipheriv('aes-128-gcm', key, key).setAuthTag('x'),
      () => [unpadded.update('x'), unpadded.final()],
      () => [wrong.update(key), wrong.final()],
      () => wrong.update(key),
    );
  },
  'pipes a file through a cipher and back': async ({ require }) => {
    const [fs, crypto] = [require('node:fs'), require('node:crypto')];
    const { pipeline } = require('node:stream/promises');
    const args = ['aes-128-cbc', Buffer.alloc(16, 1), Buffer.alloc(16, 2)];
    await pipeline(['a'.repeat(1e5), 'b'], crypto.createCipheriv(...args), fs.createWriteStream('secret'));
    await pipeline(fs.createReadStream('secret'), crypto.createDecipheriv(...args), fs.createWriteStream('plain'));
    await pipeline(['cut short'], crypto.createDecipheriv(...args), fs.createWriteStream('/dev/null')).catch(
      ({ code }) => console.log(code),
    );
  },
  'lists ciphers, curves and constants': ({ require }) => {
    const { getCiphers, getCurves, getCipherInfo, constants, getFips } = require('node:crypto');
    console.log(
      getCiphers().length,
      getCurves().length,
      getCipherInfo('aes-128-gcm'),
      getCipherInfo('nope'),
      getFips(),
    );
    console.log(constants.RSA_PKCS1_PSS_PADDING, Object.keys(constants).length, 'RSA_NO_PADDING' in constants);
  },
  'holds a secret key in an object': ({ require, show }) => {
    const { createSecretKey, generateKeySync, KeyObject } = require('node:crypto');
    const { types, isDeepStrictEqual } = require('node:util');
    const key = createSecretKey('secret');
    show(
      () => [key.type, key.symmetricKeySize, key.export(), key.export({ format: 'jwk' }), key.asymmetricKeyType],
      () => [key instanceof KeyObject, types.isKeyObject(key), types.isKeyObject({}), `${key}`],
      () => [key.equals(createSecretKey('secret')), isDeepStrictEqual(key, createSecretKey('other'))],
      () => [generateKeySync('aes', { length: 192 }).symmetricKeySize, generateKeySync('hmac', { length: 64 }).type],
      () => generateKeySync('aes', { length: 100 }),
      () => key.export({ format: 'pem' }),
    );
  },
  'converts a key between JWK, PEM and DER': ({ require }) => {
    const { createPrivateKey, createPublicKey } = require('node:crypto');
    const der = Buffer.from(`302e020100300506032b657004220420${'07'.repeat(32)}`, 'hex');
    const key = createPrivateKey({ key: der, format: 'der', type: 'pkcs8' });
    const [jwk, pem] = [key.export({ format: 'jwk' }), key.export({ format: 'pem', type: 'pkcs8' })];
    console.log(jwk, pem, key.type, key.asymmetricKeyType, key.asymmetricKeyDetails);
    console.log(createPublicKey(key).export({ format: 'der', type: 'spki' }), createPublicKey(pem).type);
    console.log(createPrivateKey({ key: jwk, format: 'jwk' }).equals(key), createPublicKey(key).equals(key));
    console.log(require('node:crypto').sign(null, Buffer.from('message'), pem).toString('hex'));
  },
  'generates key pairs': async ({ require, show }) => {
    const { generateKeyPair, generateKeyPairSync } = require('node:crypto');
    const kinds = [
      ['rsa', { modulusLength: 1024 }],
      ['ec', { namedCurve: 'secp256k1' }],
      ['x25519'],
      ['ec', { namedCurve: 'nope' }],
      ['rsa', {}],
      ['nope'],
    ];
    show(...kinds.map((args) => () => generateKeyPairSync(...args).privateKey.asymmetricKeyDetails));
    const publicKeyEncoding = { type: 'spki', format: 'pem' };
    const pair = await require('node:util').promisify(generateKeyPair)('ed25519', { publicKeyEncoding });
    console.log(pair.publicKey.split('\n')[0], pair.privateKey.type);
    generateKeyPair('ed448', (error, ...keys) =>
      console.log(
        error,
        keys.map(({ type }) => type),
      ),
    );
  },
  'protects a private key with a passphrase': ({ require, show }) => {
    const { generateKeyPairSync, createPrivateKey, sign } = require('node:crypto');
    const privateKeyEncoding = { type: 'pkcs8', format: 'pem', cipher: 'aes-256-cbc', passphrase: 'öpen' };
    const key = generateKeyPairSync('ed25519', { privateKeyEncoding }).privateKey;
    show(
      () => [key.split('\n')[0], createPrivateKey({ key, passphrase: 'öpen' }).type],
      () => sign(null, Buffer.from('a'), { key, passphrase: Buffer.from('öpen') }).length,
      () => createPrivateKey(key),
    );
  },
  'signs and verifies tokens with RS256, PS256, ES256 and EdDSA': ({ require }) => {
    const { generateKeyPairSync, sign, verify, constants } = require('node:crypto');
    const pss = { padding: constants.RSA_PKCS1_PSS_PADDING, saltLength: constants.RSA_PSS_SALTLEN_DIGEST };
    for (const [kind, hash, options] of [
      ['rsa', 'sha256'],
      ['rsa', 'sha256', pss],
      ['ec', 'sha256', { dsaEncoding: 'ieee-p1363' }],
      ['ed25519', null],
    ]) {
      const { publicKey, privateKey } = generateKeyPairSync(kind, { modulusLength: 1024, namedCurve: 'P-256' });
      const signature = sign(hash, Buffer.from('a.b'), {
        key: privateKey.export({ type: 'pkcs8', format: 'pem' }),
        ...options,
      });
      const key = { key: publicKey.export({ format: 'jwk' }), format: 'jwk', ...options };
      console.log(
        signature.length,
        verify(hash, Buffer.from('a.b'), key, signature),
        verify(hash, Buffer.from('a.c'), key, signature),
      );
    }
  },
  'signs in steps, as a stream and with a callback': async ({ require, settle }) => {
    const { generateKeyPairSync, createSign, createVerify, sign, verify } = require('node:crypto');
    const { promisify } = require('node:util');
    const { publicKey, privateKey } = generateKeyPairSync('rsa', { modulusLength: 1024 });
    const signature = createSign('RSA-SHA256').update('a').update('62', 'hex').sign(privateKey, 'base64url');
    const verifier = createVerify('sha256');
    verifier.write('a');
    verifier.end('b');
    await settle(
      () => verifier.verify(publicKey, signature, 'base64url'),
      async () => (await promisify(sign)('sha256', Buffer.from('ab'), privateKey)).toString('base64url') === signature,
      () => promisify(verify)('sha256', Buffer.from('ab'), publicKey, Buffer.alloc(128)),
      () => createSign('nope'),
      () => createSign('sha256').sign(),
      () => createSign('sha256').sign(publicKey),
    );
  },
  'rejects an invalid key': ({ require, show }) => {
    const {
      createPrivateKey,
      createPublicKey,
      createSecretKey,
      createHmac,
      generateKeyPairSync,
      sign,
    } = require('node:crypto');
    const { publicKey } = generateKeyPairSync('ed25519');
    show(
      () => createPrivateKey('not a key'),
      () => createPublicKey({ key: { kty: 'nope' }, format: 'jwk' }),
      () => createPrivateKey(undefined),
      () => createPublicKey(publicKey),
      () => createHmac('md5', publicKey),
      () => sign(null, Buffer.alloc(1), createSecretKey('k')),
      () => publicKey.export({ format: 'pem', type: 'pkcs8' }),
    );
  },
  'encrypts with RSA': ({ require, show }) => {
    const crypto = require('node:crypto');
    const { publicKey, privateKey } = crypto.generateKeyPairSync('rsa', { modulusLength: 1024 });
    const oaep = { oaepHash: 'sha256', oaepLabel: Buffer.from('label') };
    const secret = crypto.publicEncrypt({ key: publicKey.export({ type: 'pkcs1', format: 'pem' }), ...oaep }, 'text');
    show(
      () => crypto.privateDecrypt({ key: privateKey, ...oaep }, secret),
      () => crypto.privateDecrypt(privateKey, secret),
      () => crypto.publicDecrypt(publicKey, crypto.privateEncrypt(privateKey, Buffer.from('text'))),
      () => crypto.publicEncrypt(publicKey, Buffer.alloc(200)),
    );
  },
  'computes a shared secret': ({ require, show }) => {
    const { createECDH, ECDH, diffieHellman, generateKeyPairSync } = require('node:crypto');
    const [mine, theirs] = [createECDH('prime256v1').setPrivateKey('07'.repeat(32), 'hex'), createECDH('prime256v1')];
    const [a, b] = [generateKeyPairSync('x25519'), generateKeyPairSync('x25519')];
    show(
      () => [
        mine.getPublicKey('hex', 'compressed'),
        ECDH.convertKey(mine.getPublicKey(), 'prime256v1', null, 'base64'),
      ],
      () => mine.computeSecret(theirs.generateKeys()).equals(theirs.computeSecret(mine.getPublicKey())),
      () => diffieHellman({ ...a, publicKey: b.publicKey }).equals(diffieHellman({ ...b, publicKey: a.publicKey })),
      () => mine.computeSecret('not a point'),
      () => createECDH('nope'),
    );
  },
  'makes UUIDs that start with the time': ({ require }) => {
    const id = require('node:crypto').randomUUIDv7();
    const time = Number.parseInt(id.replace('-', '').slice(0, 12), 16);
    console.log(/^\w{8}-\w{4}-7\w{3}-[89ab]\w{3}-\w{12}$/.test(id), Math.abs(time - Date.now()) < 6e4);
  },
};
