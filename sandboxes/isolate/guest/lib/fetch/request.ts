/** Implements `Request`. */
import { notProvided } from '../../core/api.ts';
import { defineWebInterface } from '../support/interfaces.ts';
import { lazy } from '../support/lazy.ts';
import { Body, cloneContentInto, contents, parseAbsoluteUrl, setBody } from './body.ts';
import { Content, isStreamed } from './content.ts';
import { Headers } from './headers.ts';
import { TOKEN } from './token.ts';

const ALLOWED_VALUES = {
  redirect: 'follow manual error',
  mode: 'cors same-origin no-cors',
  credentials: 'same-origin omit include',
  cache: 'default no-store reload no-cache force-cache only-if-cached',
  duplex: 'half',
  referrerPolicy:
    ' no-referrer no-referrer-when-downgrade same-origin origin strict-origin origin-when-cross-origin' +
    ' strict-origin-when-cross-origin unsafe-url',
};
const DEFAULTS = {
  method: 'GET',
  redirect: 'follow',
  mode: 'cors',
  credentials: 'same-origin',
  cache: 'default',
  duplex: 'half',
  referrerPolicy: '',
  referrer: 'about:client',
  integrity: '',
  keepalive: false,
};
type Settings = typeof DEFAULTS & { url: string };
export type RequestOptions = Partial<Record<keyof typeof DEFAULTS | 'headers' | 'body' | 'dispatcher', unknown>> & {
  signal?: AbortSignal | null;
};

/** Returns the signal passed to the constructor, if any. Unlike the `signal` getter, it creates none. */
export let getSignal: (request: Request) => AbortSignal | undefined;

function parseMethod(method: string): string {
  if (!TOKEN.test(method)) throw new TypeError(`'${method}' is not a valid HTTP method.`);
  if (/^(connect|trace|track)$/i.test(method)) throw new TypeError(`'${method}' HTTP method is unsupported.`);
  return /^(delete|get|head|options|post|put)$/i.test(method) ? method.toUpperCase() : method;
}

function createDefaultSettings(input: unknown): Settings {
  const { href, username, password } = parseAbsoluteUrl(input);
  if (username || password)
    throw new TypeError(`Request cannot be constructed from a URL that includes credentials: ${input}`);
  return { ...DEFAULTS, url: href };
}

function withOptions(base: Settings, options: RequestOptions): Settings {
  if (typeof options !== 'object') throw new TypeError('Request constructor: the options must be an object.');
  if (options.dispatcher) throw notProvided('The "dispatcher" option of fetch');
  const settings = { ...base };
  for (const name of Object.keys(ALLOWED_VALUES) as (keyof typeof ALLOWED_VALUES)[]) {
    if (options[name] === undefined) continue;
    settings[name] = `${options[name]}`;
    if (!ALLOWED_VALUES[name].split(' ').includes(settings[name]))
      throw new TypeError(`Request constructor: ${settings[name]} is not an accepted value of "${name}".`);
  }
  const { method, referrer, integrity, keepalive } = options;
  if (method !== undefined) settings.method = parseMethod(`${method}`);
  if (referrer !== undefined) settings.referrer = referrer === '' ? '' : parseAbsoluteUrl(referrer).href;
  if (integrity !== undefined) settings.integrity = `${integrity}`;
  if (keepalive !== undefined) settings.keepalive = Boolean(keepalive);
  return settings;
}

export interface Request extends Readonly<Settings> {}

// biome-ignore lint/suspicious/noUnsafeDeclarationMerging: the static block defines what the interface declares.
export class Request extends Body {
  readonly #settings: Settings;
  readonly #headers: Headers;
  #signal: AbortSignal | undefined;

  static {
    getSignal = (request) => request.#signal;
    for (const name of ['url', ...Object.keys(DEFAULTS)] as (keyof Settings)[]) {
      Object.defineProperty(Request.prototype, name, {
        get(this: Request) {
          return this.#settings[name];
        },
        enumerable: true,
        configurable: true,
      });
    }
  }

  constructor(input: unknown, options?: RequestOptions | null) {
    super();
    const base = input instanceof Request ? input : undefined;
    const settings = base ? base.#settings : createDefaultSettings(input);
    this.#settings = options === undefined || options === null ? settings : withOptions(settings, options);
    this.#headers = new Headers(options?.headers === undefined ? base?.headers : options.headers);
    this.#signal = options?.signal === undefined ? base && getSignal(base) : (options.signal ?? undefined);
    if (this.#signal !== undefined && typeof this.#signal.addEventListener !== 'function')
      throw new TypeError('The signal is not an AbortSignal.');

    const body = options?.body ?? undefined;
    const inherited = base && contents.get(base);
    if (body === undefined && !inherited) return;
    if (/^(GET|HEAD)$/.test(this.#settings.method))
      throw new TypeError('Request with GET/HEAD method cannot have body.');
    if (isStreamed(body) && options?.duplex === undefined)
      throw new TypeError('RequestInit: duplex option is required when sending a body.');
    if (body !== undefined) setBody(this, body);
    else if (inherited) contents.set(this, new Content(inherited.take()));
  }

  get headers(): Headers {
    return this.#headers;
  }

  get signal(): AbortSignal {
    this.#signal ??= new (lazy.abort().AbortController)().signal as unknown as AbortSignal;
    return this.#signal;
  }

  get destination(): string {
    return '';
  }

  get isReloadNavigation(): boolean {
    return false;
  }

  get isHistoryNavigation(): boolean {
    return false;
  }

  clone(): Request {
    const { url, ...settings } = this.#settings;
    return cloneContentInto(this, new Request(url, { ...settings, headers: this.#headers, signal: this.#signal }));
  }
}

defineWebInterface(Request, [
  ...(['method', 'url', 'headers', 'destination', 'referrer', 'referrerPolicy', 'mode', 'credentials'] as const),
  ...(['cache', 'redirect', 'integrity', 'keepalive', 'isReloadNavigation', 'isHistoryNavigation', 'signal'] as const),
]);
