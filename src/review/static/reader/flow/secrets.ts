/** Gives each secret that a program reads a marker character, and finds the secrets in a value by their markers. */
import { isSecretName } from '../../../credentials.ts';
import type { Secret } from '../../../rules/static/exfiltration.ts';
import { linesOf, SECRET_MARKERS, UNKNOWN } from './value.ts';

export const ENVIRONMENT: Secret = { kind: 'environment', name: 'the whole environment' };

export const INPUT: Secret = { kind: 'input', name: 'its input' };

const holdsVariables = ({ kind }: Secret): boolean => kind === 'environment' || kind === 'env-file';

export class SecretMarkers {
  /** The environment comes first, and also stands for the secrets that get no marker because there are too many. */
  readonly #secrets: Secret[] = [ENVIRONMENT];

  mark(secret: Secret): string {
    let index = this.#secrets.findIndex(({ kind, name }) => kind === secret.kind && name === secret.name);
    if (index < 0 && this.#secrets.length < SECRET_MARKERS.count) index = this.#secrets.push(secret) - 1;
    return String.fromCharCode(SECRET_MARKERS.first + Math.max(index, 0));
  }

  find(text: string): Secret[] {
    return [...new Set(text.match(SECRET_MARKERS.pattern))].flatMap((marker) => this.#secretOf(marker) ?? []);
  }

  /** Whether the text holds the environment or a `.env` file, in which a variable can be looked up. */
  holdsVariables(text: string): boolean {
    return this.find(text).some(holdsVariables);
  }

  /** Returns the markers of the variables that `name` may refer to. A name taken from the environment may be any. */
  markVariable(name: string): string {
    if (this.find(name).includes(ENVIRONMENT)) return this.mark(ENVIRONMENT);
    const names = linesOf(name).filter((line) => /^[A-Za-z_]\w*$/.test(line) && isSecretName(line));
    return names.map((line) => this.mark({ kind: 'key', name: line })).join('');
  }

  /** A program that splits or searches a `.env` file is looking up a setting, and no longer holds the whole file. */
  extractSetting(text: string): string {
    return this.#replace(text, (secret) => (secret.kind === 'env-file' ? { ...secret, kind: 'setting' } : secret));
  }

  /** Drops all but the secrets. */
  keepSecrets(text: string): string {
    return this.find(text).reduce((kept, secret) => kept + this.mark(secret), '') || UNKNOWN;
  }

  /** A client that is given a key uses it to log in. What the client returns does not contain the key. */
  removeKeys(text: string): string {
    return this.#replace(text, (secret) => (secret.kind === 'key' || secret.kind === 'setting' ? undefined : secret));
  }

  #secretOf(marker: string): Secret | undefined {
    return this.#secrets[marker.charCodeAt(0) - SECRET_MARKERS.first];
  }

  #replace(text: string, change: (secret: Secret) => Secret | undefined): string {
    return text.replace(SECRET_MARKERS.pattern, (marker) => {
      const secret = this.#secretOf(marker);
      const changed = secret && change(secret);
      return changed ? this.mark(changed) : UNKNOWN;
    });
  }
}
