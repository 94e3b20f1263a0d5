/**
 * Holds the secrets of one call. The skill gets a random placeholder for each secret that is not exposed, and the
 * broker substitutes the value only in requests to that secret's own hosts.
 */
import { randomBytes } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { describeCause, SandboxError, tryOrUndefined } from '../errors.ts';
import { decodeUtf8 } from '../json.ts';
import { formatHostPattern, hostMatches } from '../policy/hosts.ts';
import { formatUrlOrigin, type RequestTarget } from '../policy/network.ts';
import type { SecretDefinition } from '../policy/policy.ts';
import { Redactor, type Replacement } from '../redaction.ts';
import type { DenialSink } from './events.ts';

interface Secret extends SecretDefinition {
  name: string;
  value: string;
  placeholder: string;
}

export interface RequestParts {
  query: string;
  /** Names are in lower case. */
  headers: [string, string][];
  body: Buffer;
}

/** Bounds a request's growth: a value may be far longer than its placeholder, and size limits are checked earlier. */
const MAX_SUBSTITUTIONS = 100;

const escapeJson = (text: string) => JSON.stringify(text).slice(1, -1);
/** The encodings that the broker or a URL parser may apply to a value. A server may echo any of them. */
const encodedForms = (value: string) => [
  value,
  encodeURIComponent(value),
  encodeURI(value),
  escapeJson(value),
  Object.assign(new URL('http://a'), { search: `?${value}` }).search.slice(1),
  Object.assign(new URL('http://a'), { pathname: `/_${value}` }).pathname.slice(2),
  new URLSearchParams({ '': value }).toString().slice(1),
];

function readValue(name: string, { from }: SecretDefinition): string {
  const missingValue = (problem: string, hint: string) =>
    new SandboxError('INVALID_POLICY', `The secret ${name} has no value: ${problem}.`, hint, { secret: name });
  if (from.kind === 'value') return from.value;
  if (from.kind === 'env') {
    const value = process.env[from.name]?.trim();
    if (value) return value;
    const problem = `the environment variable ${from.name} is not set, or is empty`;
    throw missingValue(problem, `Set ${from.name} where the sandbox runs.`);
  }
  try {
    const value = decodeUtf8(readFileSync(from.path)).trim();
    if (!value) throw new Error('it is empty');
    return value;
  } catch (error) {
    throw missingValue(
      `its file cannot be used, as ${describeCause(error)}`,
      `Put the value, as UTF-8 text, in the file that the policy's secrets.${name}.from names.`,
    );
  }
}

/** Returns the reason why the secret may not be sent in this part of the request, if there is one. */
function findDenialReason(
  secret: Secret,
  part: Secret['in'][number],
  target: RequestTarget,
  isPrivateChannel: boolean,
): string | undefined {
  const isOwnHost = secret.hosts.some(
    ({ host, port = '*' }) => hostMatches(host, target.host) && ['*', target.port].includes(port),
  );
  if (!isOwnHost) return `it may go only to ${secret.hosts.map(formatHostPattern).join(', ')}`;
  if (!isPrivateChannel) return 'it may travel only over TLS or to loopback';
  if (!secret.in.includes(part)) return `it may not go in the ${part}, unless "in" lists that in its definition`;
  return undefined;
}

export class Secrets {
  /** Replaces each value, also an exposed one, with `[secret NAME]` in what the skill writes. */
  readonly outputRedactor: Redactor;
  /** Replaces each unexposed value with its placeholder, in case a server echoes the value in a response. */
  readonly responseRedactor: Redactor;
  readonly #all: Secret[];
  readonly #unexposed: Secret[];

  constructor(definitions: ReadonlyMap<string, SecretDefinition>) {
    this.#all = Array.from(definitions, ([name, definition]) => ({
      ...definition,
      name,
      value: readValue(name, definition),
      placeholder: `sandbox_secret_${randomBytes(16).toString('hex')}`,
    }));
    this.#unexposed = this.#all.filter(({ expose }) => !expose);
    this.outputRedactor = new Redactor(this.#all.flatMap(toMarkers));
    this.responseRedactor = new Redactor(
      this.#unexposed.flatMap(({ value, placeholder }) => encodedForms(value).map((form) => [form, placeholder])),
    );
  }

  environment(): Record<string, string> {
    return Object.fromEntries(
      this.#all.map(({ name, expose, value, placeholder }) => [name, expose ? value : placeholder]),
    );
  }

  /** Substitutes values for placeholders where that is allowed. Any other placeholder is sent unchanged. */
  inject(parts: RequestParts, target: RequestTarget, isPrivateChannel: boolean, denials: DenialSink) {
    const used = new Set<string>();
    const substitute = (text: string, part: Secret['in'][number], encode: (value: string) => string) =>
      this.#unexposed.reduce((result, secret) => {
        if (!result.includes(secret.placeholder)) return result;
        const isOverLimit = result.split(secret.placeholder, MAX_SUBSTITUTIONS + 2).length > MAX_SUBSTITUTIONS + 1;
        const reason = isOverLimit
          ? `it may appear at most ${MAX_SUBSTITUTIONS} times in one place`
          : findDenialReason(secret, part, target, isPrivateChannel);
        if (reason) {
          const route = `${secret.name} to ${formatUrlOrigin(target)}`;
          denials.deny({ kind: 'secret', target: route, reason: `${reason}; its placeholder was sent` });
          return result;
        }
        used.add(secret.name);
        return result.replaceAll(secret.placeholder, () => Buffer.from(encode(secret.value)).toString('latin1'));
      }, text);

    const substituteInHeader = (name: string, value: string) => {
      const [, scheme, encoded] = (name === 'authorization' && /^(basic +)(\S+)$/i.exec(value)) || [];
      if (!encoded) return substitute(value, 'header', String);
      const credentials = Buffer.from(encoded, 'base64').toString('latin1');
      const substituted = substitute(credentials, 'header', String);
      if (substituted === credentials) return substitute(value, 'header', String);
      this.responseRedactor.add(btoa(substituted), encoded);
      return scheme + btoa(substituted);
    };

    const type = parts.headers.find(([name]) => name === 'content-type')?.[1] ?? '';
    const isForm = /x-www-form-urlencoded/i.test(type);
    const encodeForBody = /json/i.test(type) ? escapeJson : isForm ? encodeURIComponent : String;
    const bodyHasPlaceholder = this.#unexposed.some(({ placeholder }) => parts.body.includes(placeholder));
    return {
      query: substitute(parts.query, 'query', encodeURIComponent),
      headers: parts.headers.map(([name, value]): [string, string] => [name, substituteInHeader(name, value)]),
      body: bodyHasPlaceholder
        ? Buffer.from(substitute(parts.body.toString('latin1'), 'body', encodeForBody), 'latin1')
        : parts.body,
      used: [...used],
    };
  }
}

export const redactionMarker = (name: string): string => `[secret ${name}]`;

const toMarkers = ({ name, value }: Pick<Secret, 'name' | 'value'>): Replacement[] =>
  encodedForms(value).map((form) => [form, redactionMarker(name)]);

/** Creates a redactor for every one of these secrets that has a value, whether or not a call is granted it. */
export function createSecretRedactor(definitions: [name: string, definition: SecretDefinition][]): Redactor {
  const markers = definitions.flatMap(
    ([name, definition]) => tryOrUndefined(() => toMarkers({ name, value: readValue(name, definition) })) ?? [],
  );
  return new Redactor(markers);
}
