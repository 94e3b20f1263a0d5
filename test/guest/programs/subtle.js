/** Differential tests of `crypto.subtle`. */
export default {
  'has the interfaces of Web Crypto': ({ require, show }) => {
    const { webcrypto, subtle } = require('node:crypto');
    console.log(
      webcrypto === crypto,
      subtle === crypto.subtle,
      crypto instanceof Crypto,
      subtle instanceof SubtleCrypto,
    );
    show(
      () => `${crypto} ${subtle}`,
      () => new CryptoKey(),
    );
  },
  'digests with subtle': ({ settle }) =>
    settle(
      ...['SHA-1', 'sha-256', { name: 'SHA-512' }, 'SHA3-256', 'MD5', {}].map(
        (name) => () => crypto.subtle.digest(name, new Uint8Array(1)),
      ),
      () => crypto.subtle.digest('SHA-1', 'text'),
    ),
  'signs with an HMAC key of subtle': async ({ settle }) => {
    const { subtle } = crypto;
    const key = await subtle.importKey('raw', Buffer.from('secret'), { name: 'hmac', hash: 'SHA-256' }, true, [
      'sign',
      'verify',
    ]);
    const signature = await subtle.sign('HMAC', key, Buffer.from('a'));
    await settle(
      () => [key, signature],
      () => subtle.verify('HMAC', key, signature, Buffer.from('a')),
      () => subtle.verify('HMAC', key, signature.slice(1), Buffer.from('a')),
      () => subtle.exportKey('jwk', key),
      async () => (await subtle.generateKey({ name: 'HMAC', hash: 'SHA-384' }, false, ['sign'])).algorithm.length,
    );
  },
  'encrypts with AES-GCM': async ({ settle }) => {
    const { subtle } = crypto;
    const key = await subtle.importKey('raw', new Uint8Array(32), 'AES-GCM', true, ['encrypt', 'decrypt']);
    const gcm = { name: 'AES-GCM', iv: new Uint8Array(12), additionalData: new Uint8Array(1), tagLength: 96 };
    const secret = await subtle.encrypt(gcm, key, Buffer.from('text'));
    await settle(
      () => [key, secret],
      () => subtle.exportKey('jwk', key),
      () => subtle.decrypt(gcm, key, secret),
      () => subtle.decrypt({ ...gcm, additionalData: undefined }, key, secret),
      () => subtle.decrypt(gcm, key, new Uint8Array(3)),
      () => subtle.encrypt({ ...gcm, tagLength: 7 }, key, secret),
      () => subtle.encrypt('AES-GCM', key, secret),
    );
  },
  'encrypts with AES-CBC': async ({ settle }) => {
    const { subtle } = crypto;
    const key = await subtle.importKey('raw', new Uint8Array(16), 'AES-CBC', false, ['encrypt', 'decrypt']);
    const cbc = { name: 'AES-CBC', iv: new Uint8Array(16) };
    const secret = await subtle.encrypt(cbc, key, Buffer.from('text'));
    await settle(
      () => secret,
      () => subtle.decrypt(cbc, key, secret),
      () => subtle.decrypt(cbc, key, cbc.iv),
      () => subtle.encrypt({ ...cbc, iv: new Uint8Array(3) }, key, secret),
    );
  },
  'wraps the counter of AES-CTR round': async ({ settle }) => {
    const key = await crypto.subtle.importKey('raw', new Uint8Array(24), 'AES-CTR', false, ['encrypt']);
    const counter = new Uint8Array(16).fill(255);
    await settle(
      ...[128, 64, 2, 1, 0].map(
        (length) => () => crypto.subtle.encrypt({ name: 'AES-CTR', counter, length }, key, new Uint8Array(40)),
      ),
    );
  },
  'derives bits and keys from a password or a secret': async ({ settle }) => {
    const { subtle } = crypto;
    for (const name of ['PBKDF2', 'HKDF']) {
      const key = await subtle.importKey('raw', Buffer.from('password'), name, false, ['deriveBits', 'deriveKey']);
      const how = { name, hash: 'SHA-256', salt: new Uint8Array(4), iterations: 10, info: new Uint8Array(0) };
      await settle(
        () => key,
        ...[64, 0, 7, null].map((length) => () => subtle.deriveBits(how, key, length)),
        async () =>
          subtle.exportKey(
            'raw',
            await subtle.deriveKey(how, key, { name: 'AES-GCM', length: 128 }, true, ['encrypt']),
          ),
        () => subtle.exportKey('raw', key),
      );
    }
  },
  'signs with each kind of key pair of subtle': async () => {
    const { subtle } = crypto;
    const rest = { hash: 'SHA-256', modulusLength: 1024, publicExponent: new Uint8Array([1, 0, 1]), saltLength: 32 };
    for (const name of ['RSASSA-PKCS1-v1_5', 'RSA-PSS', 'ECDSA', 'Ed25519']) {
      const how = { name, namedCurve: 'P-384', ...rest };
      const { publicKey, privateKey } = await subtle.generateKey(how, false, ['sign', 'verify']);
      const signature = await subtle.sign(how, privateKey, Buffer.from('a'));
      const verify = (given, text) => subtle.verify(how, publicKey, given, Buffer.from(text));
      console.log(
        { ...publicKey.algorithm },
        publicKey.usages,
        publicKey.extractable,
        privateKey.usages,
        privateKey.extractable,
      );
      console.log(
        signature.byteLength,
        await verify(signature, 'a'),
        await verify(signature, 'b'),
        await verify(new Uint8Array(3), 'a'),
      );
    }
  },
  'moves key pairs through every format of subtle': async ({ settle }) => {
    const { subtle } = crypto;
    const rest = {
      hash: 'SHA-384',
      namedCurve: 'P-521',
      modulusLength: 1024,
      publicExponent: new Uint8Array([1, 0, 1]),
    };
    for (const name of ['RSA-PSS', 'ECDSA', 'Ed25519']) {
      const { publicKey, privateKey } = await subtle.generateKey({ name, ...rest }, true, ['sign', 'verify']);
      for (const key of [publicKey, privateKey]) {
        const jwk = await subtle.exportKey('jwk', key);
        console.log(Object.keys(jwk).sort().join(), jwk.alg);
        const viaFormat = async (format) => {
          const copy = await subtle.importKey(
            format,
            await subtle.exportKey(format, key),
            key.algorithm,
            true,
            key.usages,
          );
          return JSON.stringify(await subtle.exportKey('jwk', copy)) === JSON.stringify(jwk);
        };
        await settle(...['jwk', 'spki', 'pkcs8', 'raw'].map((format) => () => viaFormat(format)));
      }
    }
  },
  'encrypts with RSA-OAEP': async ({ settle }) => {
    const { subtle } = crypto;
    const how = {
      name: 'RSA-OAEP',
      hash: 'SHA-256',
      modulusLength: 1024,
      publicExponent: new Uint8Array([1, 0, 1]),
      label: new Uint8Array(2),
    };
    const { publicKey, privateKey } = await subtle.generateKey(how, true, ['encrypt', 'decrypt']);
    const secret = await subtle.encrypt(how, publicKey, Buffer.from('text'));
    await settle(
      () => subtle.decrypt(how, privateKey, secret),
      () => subtle.decrypt('RSA-OAEP', privateKey, secret),
      () => subtle.decrypt(how, publicKey, secret),
      async () => (await subtle.exportKey('jwk', publicKey)).alg,
    );
  },
  'agrees on bits with ECDH and X25519': async ({ settle }) => {
    const { subtle } = crypto;
    for (const name of ['ECDH', 'X25519']) {
      const pair = () => subtle.generateKey({ name, namedCurve: 'P-256' }, false, ['deriveBits']);
      const [a, b] = [await pair(), await pair()];
      const bits = async (mine, theirs, length) =>
        Buffer.from(await subtle.deriveBits({ name, public: theirs.publicKey }, mine.privateKey, length));
      await settle(
        async () => (await bits(a, b, 256)).equals(await bits(b, a, null)),
        async () => (await bits(a, b, 9))[1] & 0x7f,
        () => bits(a, b, 999),
        () => bits(a, { publicKey: b.privateKey }, 8),
      );
    }
  },
  'wraps and unwraps keys': async () => {
    const { subtle } = crypto;
    const key = await subtle.importKey('raw', new Uint8Array(16).fill(7), 'AES-CBC', true, ['encrypt']);
    for (const how of [{ name: 'AES-KW' }, { name: 'AES-GCM', iv: new Uint8Array(12) }]) {
      const wrapper = await subtle.importKey('raw', new Uint8Array(32), how, false, ['wrapKey', 'unwrapKey']);
      for (const format of ['raw', 'jwk']) {
        const wrapped = await subtle.wrapKey(format, key, wrapper, how);
        const copy = await subtle.unwrapKey(format, wrapped, wrapper, how, 'AES-CBC', true, ['encrypt']);
        console.log(format === 'raw' ? wrapped : wrapped.byteLength, await subtle.exportKey('raw', copy));
      }
    }
  },
  'enforces the algorithm, usages and extractability of a key': async ({ settle }) => {
    const { subtle } = crypto;
    const [bytes, gcm] = [new Uint8Array(16), { name: 'AES-GCM', iv: new Uint8Array(12) }];
    const key = await subtle.importKey('raw', bytes, gcm, false, ['decrypt']);
    await settle(
      () => subtle.encrypt(gcm, key, bytes),
      () => subtle.decrypt({ name: 'AES-CBC', iv: bytes }, key, bytes),
      () => subtle.sign(gcm, key, bytes),
      () => subtle.exportKey('raw', key).catch(({ message }) => message),
      () => subtle.encrypt(gcm, {}, bytes),
      ...[['sign'], [], ['nope'], undefined].map((usages) => () => subtle.importKey('raw', bytes, gcm, false, usages)),
      () => subtle.importKey('raw', bytes, 'PBKDF2', true, ['deriveBits']),
      () => subtle.generateKey({ name: 'AES-GCM', length: 100 }, true, ['encrypt']),
    );
  },
  'rejects bad key data': ({ settle }) => {
    const { subtle } = crypto;
    const jwk = { kty: 'oct', k: 'AAAAAAAAAAAAAAAAAAAAAA' };
    const changes = [
      { kty: 'EC' },
      { alg: 'A256GCM' },
      { ext: false },
      { use: 'sig' },
      { key_ops: ['decrypt'] },
      { k: 'AA' },
    ];
    return settle(
      ...changes.map((change) => () => subtle.importKey('jwk', { ...jwk, ...change }, 'AES-GCM', true, ['encrypt'])),
      ...['spki', 'raw', 'nope'].map(
        (format) => () => subtle.importKey(format, new Uint8Array(9), { name: 'ECDSA', namedCurve: 'P-256' }, true, []),
      ),
      () => subtle.importKey('raw', new Uint8Array(0), { name: 'HMAC', hash: 'SHA-1' }, true, ['sign']),
      () => subtle.importKey('raw', new Uint8Array(9), 'HMAC', true, ['sign']),
      () => subtle.generateKey({ name: 'ECDSA', namedCurve: 'P-1' }, true, ['sign']),
    );
  },
  'shares keys between subtle and the crypto module': async ({ require }) => {
    const { KeyObject, generateKeyPairSync, verify } = require('node:crypto');
    const how = { name: 'ECDSA', namedCurve: 'P-256', hash: 'SHA-256' };
    const key = generateKeyPairSync('ec', how).privateKey.toCryptoKey(how, true, ['sign']);
    const signature = await crypto.subtle.sign(how, key, Buffer.from('a'));
    const publicKey = await crypto.subtle.getPublicKey(key, ['verify']);
    console.log(
      verify('sha256', Buffer.from('a'), { key: publicKey, dsaEncoding: 'ieee-p1363' }, Buffer.from(signature)),
    );
    console.log(
      KeyObject.from(key).asymmetricKeyDetails,
      key instanceof CryptoKey,
      require('node:util').types.isCryptoKey(key),
    );
  },
};
