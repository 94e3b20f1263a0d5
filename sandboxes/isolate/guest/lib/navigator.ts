/** The same fixed machine that `os` describes, which tells nothing of the host. */
import { codedError } from './support/errors.ts';

const LANGUAGES = Object.freeze(['en-US']);

export class Navigator {
  constructor() {
    throw codedError(TypeError, 'ERR_ILLEGAL_CONSTRUCTOR', 'Illegal constructor');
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

// Node gives this one no string tag, so only its name is restored.
Object.defineProperty(Navigator, 'name', { value: 'Navigator' });

export const navigator: Navigator = Object.create(Navigator.prototype);
