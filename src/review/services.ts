/** Decides whether a host belongs to the service that a key is for. Reading a skill and running it share this. */
import { findServiceWords } from './credentials.ts';

/** Maps the first word of a variable's name to the domains of the service that issues it. */
export const SERVICE_DOMAINS: Record<string, string[]> = {
  ANTHROPIC: ['anthropic.com'],
  AWS: ['amazonaws.com'],
  AZURE: [
    'azure.com',
    'microsoft.com',
    'microsoftonline.com',
    'windows.net',
    'azure.net',
    'azurecr.io',
    'visualstudio.com',
  ],
  CLAUDE: ['anthropic.com', 'claude.ai', 'claude.com'],
  DATABASE: [],
  GEMINI: ['googleapis.com'],
  GH: ['github.com', 'githubusercontent.com'],
  GITHUB: ['github.com', 'githubusercontent.com', 'github.ai', 'githubcopilot.com', 'ghcr.io'],
  GOOGLE: ['googleapis.com', 'google.com', 'gcr.io', 'pkg.dev'],
  HF: ['huggingface.co', 'hf.co'],
  NPM: ['npmjs.org', 'npmjs.com'],
  OPENAI: ['openai.com', 'chatgpt.com'],
  SLACK: ['slack.com'],
  STRIPE: ['stripe.com'],
};

/** Hosts of well-known services on which anyone, including an attacker, can own a bucket, a function or a webhook. */
export const MULTI_TENANT_HOST =
  /(^|\.)(s3[.-]|execute-api\.|storage\.googleapis\.|hooks\.slack\.|blob\.core\.|gist\.github\.|script\.google\.)/;

/** Returns `orders` for `api.orders.co.uk`. Subdomains prove nothing, because a domain's owner can choose any. */
export function registrableName(host: string): string {
  const [, second = '', third = ''] = host.split('.').reverse();
  return (/^(co|com|org|net|ac|gov|example)$/.test(second) && third ? third : second).replaceAll('-', '');
}

/** Returns the well-known service that a variable's name starts with. A database is the user's own, and no service. */
export const findService = (name: string): string | undefined =>
  Object.keys(SERVICE_DOMAINS).find((word) => name.startsWith(`${word}_`) && word !== 'DATABASE');

export const isDomainOf = (service: string | undefined, host: string): boolean =>
  SERVICE_DOMAINS[service ?? '']?.some((domain) => `.${host}`.endsWith(`.${domain}`)) ?? false;

/** Whether the host is named after a word in the key's name, as `api.orders.example` is for `ORDERS_KEY`. */
export function isNamedAfterKey(name: string, host: string): boolean {
  const owner = registrableName(host);
  const words = findServiceWords(name).map((word) => word.toLowerCase());
  return words.some((word) => owner === word || (word.length > 3 && owner.includes(word))) || owner === words.join('');
}
