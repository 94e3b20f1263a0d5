/** Implements `navigator` with fixed values, so that it reveals nothing about the host. */
import { illegalConstructorError } from './support/errors.ts';

const LANGUAGES = Object.freeze(['en-US']);

export class Navigator {
  constructor() {
    throw illegalConstructorError();
  }

  get hardwareConcurrency(): number {
    return 1;
  }

  get language(): string {
    return 'en-US';
  }

  get languages(): readonly string[] {
    return LANGUAGES;
  }

  get userAgent(): string {
    return 'Node.js/24';
  }

  get platform(): string {
    return 'Linux x86_64';
  }
}

// Restore the name that the bundler changes. Node's Navigator has no string tag.
Object.defineProperty(Navigator, 'name', { value: 'Navigator' });

export const navigator: Navigator = Object.create(Navigator.prototype);
