/** A client for an OpenAI-compatible chat API. `sandbox eval` and the judge of a review use it. */
import { setTimeout } from 'node:timers/promises';
import { findHeader, type Header } from '../../broker/http/messages.ts';
import { getErrorMessage, invalidInput, SandboxError, tryOrUndefined } from '../../errors.ts';
import { parseExactly } from '../../json.ts';
import { Redactor } from '../../redaction.ts';
import { isMap, type ManifestFields } from '../../skill/manifest-parser.ts';
import { MB } from '../../units.ts';
import { toSingleLine } from '../sanitize.ts';
import type { EvalOptions } from './report.ts';

export interface ChatClient {
  /** Resolves with the model's message. */
  send(messages: object[], tools?: object[]): Promise<ManifestFields>;
  /** Removes the API key from text that the endpoint may have influenced. */
  redact(text: string): string;
}

const REQUEST_TIMEOUT_MS = 5 * 60_000;
const MAX_RESPONSE_BYTES = 8 * MB;
const MAX_RETRIES = 2;
const RETRYABLE_STATUSES = [429, 500, 502, 503, 504];

function parseEndpoint(endpoint: string): URL {
  const url = URL.parse(endpoint);
  // The error does not repeat the URL, which may contain an API key.
  if (!url || !['http:', 'https:'].includes(url.protocol) || url.username || url.password)
    throw invalidInput('The endpoint must be an http or https URL without credentials.', "Give the API's base URL.");
  url.pathname = `${url.pathname.replace(/(\/chat\/completions)?\/*$/, '')}/chat/completions`;
  return url;
}

export function createChatClient(
  endpoint: string,
  { model, key: rawKey = '', signal }: Pick<EvalOptions, 'model' | 'key' | 'signal'>,
): ChatClient {
  const [url, key] = [parseEndpoint(endpoint), rawKey.trim()];
  if (/[^!-~]/.test(key)) throw invalidInput('The API key must be printable ASCII without spaces.', 'Copy it again.');
  const encodings = key ? [key, JSON.stringify(key).slice(1, -1), key.replaceAll('/', '\\/')] : [];
  const { redact } = new Redactor(encodings.map((encoding) => [encoding, '[key]']));

  async function post(body: string, retries: number): Promise<ManifestFields> {
    const { postText } = await import('../../broker/transport/host-request.ts');
    const headers: Header[] = [
      ['content-type', 'application/json'],
      ['user-agent', 'skill-sandbox'],
    ];
    if (key) headers.push(['authorization', `Bearer ${key}`]);
    const response = await postText(url, {
      headers,
      body,
      maxBytes: MAX_RESPONSE_BYTES,
      signal: AbortSignal.any([AbortSignal.timeout(REQUEST_TIMEOUT_MS), ...(signal ? [signal] : [])]),
    });
    const { status, text } = response;
    const isSuccess = status >= 200 && status < 300;
    const message: unknown = isSuccess && tryOrUndefined(() => parseExactly(text).choices[0].message);
    if (isMap(message)) return message;
    if (retries === 0 || !RETRYABLE_STATUSES.includes(status))
      throw new Error(`it answered with status ${status} and no message: ${text}`);
    const seconds = Number.parseFloat(findHeader(response.headers, 'retry-after') ?? '');
    await setTimeout(1000 * Math.min(seconds >= 0 ? seconds : 2, 60), undefined, { signal });
    return post(body, retries - 1);
  }

  return {
    redact,
    send: (messages, tools) =>
      post(JSON.stringify({ model, messages, tools }), MAX_RETRIES).catch((error) => {
        signal?.throwIfAborted();
        const reason = toSingleLine(redact(getErrorMessage(error.cause ?? error)), 400);
        const message = `The endpoint at ${url.origin} failed: ${reason}`;
        throw new SandboxError('BACKEND_UNAVAILABLE', message, 'Check its URL, the name of the model, and the key.');
      }),
  };
}
