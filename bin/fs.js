import { createRequire } from 'node:module';

/**
 * Importing `node:fs` reads all of its exports, and so loads its promises and streams, which delays every command.
 * @type {typeof import('node:fs')}
 */
export const fs = createRequire(import.meta.url)('node:fs');
