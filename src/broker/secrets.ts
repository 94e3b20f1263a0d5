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
import { findHeader, type Header, type RequestParts } from './http/messages.ts';

interface Secret extends SecretDefinition {
  name: string;
  value: string;
  placeholder: string;
}

/** Where a request goes, which decides the secrets that it may carry. */
export interface SecretRoute {
  target: RequestTarget;
  isPrivateChannel: boolean;
  denials: DenialSink;
}

type Part = Secret['in'][number];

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
function findDenialReason(secret: Secret, part: Part, { target, isPrivateChannel }: SecretRoute): string | undefined {
  const isOwnHost = secret.hosts.some(
    ({ host, port = '*' }) => hostMatches(host, target.host) && ['*', target.port].includes(port),
  );
  if (!isOwnHost) return `it may go only to ${secret.hosts.map(formatHostPattern).join(', ')}`;
  if (!isPrivateChannel) return 'it may travel only over TLS or to loopback';
  if (!secret.in.includes(part)) return `it may not go in the ${part}, unless "in" lists that in its definition`;
  return undefined;
}

function recordDenial({ name }: Secret, reason: string, { target, denials }: SecretRoute): void {
  const route = `${name} to ${formatUrlOrigin(target)}`;
  denials.deny({ kind: 'secret', target: route, reason: `${reason}; its placeholder was sent` });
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

  /** Whether a body on this route may get a value. It must then be read whole, because its length changes. */
  mayGoInBody(route: SecretRoute): boolean {
    return this.#unexposed.some((secret) => !findDenialReason(secret, 'body', route));
  }

  /**
   * Substitutes values for placeholders where that is allowed. Any other placeholder is sent unchanged, as is every one
   * in a streamed body.
   */
  inject({ query, headers, body }: RequestParts, route: SecretRoute): RequestParts & { used: string[] } {
    const used = new Set<string>();
    const inHeader = (text: string) => this.#substitute(text, 'header', String, route, used);
    const substituteInHeader = ([name, value]: Header): Header => {
      const [, scheme, encoded] = (/^authorization$/i.test(name) && /^(basic +)(\S+)$/i.exec(value)) || [];
      if (!encoded) return [name, inHeader(value)];
      const credentials = Buffer.from(encoded, 'base64').toString('latin1');
      const substituted = inHeader(credentials);
      if (substituted === credentials) return [name, inHeader(value)];
      this.responseRedactor.add(btoa(substituted), encoded);
      return [name, scheme + btoa(substituted)];
    };

    const type = findHeader(headers, 'content-type') ?? '';
    const isForm = /x-www-form-urlencoded/i.test(type);
    const encodeForBody = /json/i.test(type) ? escapeJson : isForm ? encodeURIComponent : String;
    return {
      query: this.#substitute(query, 'query', encodeURIComponent, route, used),
      headers: headers.map(substituteInHeader),
      body: Buffer.isBuffer(body)
        ? this.#substituteInBody(body, encodeForBody, route, used)
        : { ...body, chunks: this.#reportPlaceholders(body.chunks, route) },
      used: [...used],
    };
  }

  /** A WebSocket message counts as a body. It has no media type, so its first character says whether it is JSON. */
  injectIntoMessage(message: Buffer, route: SecretRoute): Buffer {
    const isJson = /^\s*[[{"]/.test(message.toString('latin1', 0, 64));
    return this.#substituteInBody(message, isJson ? escapeJson : String, route, new Set());
  }

  #substitute(text: string, part: Part, encode: (value: string) => string, route: SecretRoute, used: Set<string>) {
    return this.#unexposed.reduce((result, secret) => {
      if (!result.includes(secret.placeholder)) return result;
      const isOverLimit = result.split(secret.placeholder, MAX_SUBSTITUTIONS + 2).length > MAX_SUBSTITUTIONS + 1;
      const reason = isOverLimit
        ? `it may appear at most ${MAX_SUBSTITUTIONS} times in one place`
        : findDenialReason(secret, part, route);
      if (reason) {
        recordDenial(secret, reason, route);
        return result;
      }
      used.add(secret.name);
      return result.replaceAll(secret.placeholder, () => Buffer.from(encode(secret.value)).toString('latin1'));
    }, text);
  }

  #substituteInBody(body: Buffer, encode: (value: string) => string, route: SecretRoute, used: Set<string>): Buffer {
    if (!this.#unexposed.some(({ placeholder }) => body.includes(placeholder))) return body;
    return Buffer.from(this.#substitute(body.toString('latin1'), 'body', encode, route, used), 'latin1');
  }

  async *#reportPlaceholders(chunks: AsyncIterable<Buffer>, route: SecretRoute): AsyncGenerator<Buffer, void> {
    const unseen = new Map(this.#unexposed.map((one) => [one, new Redactor([[one.placeholder, '']]).createScanner()]));
    for await (const chunk of chunks) {
      for (const [secret, scanner] of unseen)
        if (scanner.push(chunk) && unseen.delete(secret))
          recordDenial(secret, findDenialReason(secret, 'body', route) ?? 'its body was streamed', route);
      yield chunk;
    }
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
