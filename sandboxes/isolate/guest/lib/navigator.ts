/** Implements `navigator` with fixed values, so that it reveals nothing about the host. */
import { illegalConstructorError } from './support/errors.ts';

const FIXED_VALUES = {
  hardwareConcurrency: 1,
  language: 'en-US',
  languages: Object.freeze(['en-US']),
  userAgent: 'Node.js/24',
  platform: 'Linux x86_64',
};

export class Navigator {
  constructor() {
    throw illegalConstructorError();
  }
}

for (const [name, value] of Object.entries(FIXED_VALUES))
  Object.defineProperty(Navigator.prototype, name, { get: () => value, configurable: true });

// Restore the name that the bundler changes. Node's Navigator has no string tag.
Object.defineProperty(Navigator, 'name', { value: 'Navigator' });

export const navigator: Navigator = Object.create(Navigator.prototype);
