/** The part of `node:crypto` that handles key objects and asymmetric keys, which is loaded on first use. */

export * from './crypto/agreement.ts';
export * from './crypto/generation.ts';
export * from './crypto/key-objects.ts';
export * from './crypto/signatures.ts';
