/** Serves the web console's static files. They contain no data, so they need no token. */
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { FastifyInstance } from 'fastify';
import { PACKAGE_ROOT } from '../paths.ts';

const FILES = {
  '/': ['index.html', 'text/html'],
  '/console.js': ['console.js', 'text/javascript'],
  '/console.css': ['console.css', 'text/css'],
  '/icon.svg': ['icon.svg', 'image/svg+xml'],
} as const;

const CONTENT_SECURITY_POLICY = [
  "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'",
  "base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
  // Trusted Types stop strings from becoming markup or code, even if the console has a bug.
  "require-trusted-types-for 'script'; trusted-types 'none'",
];

/** Sent with every response. */
export const SECURITY_HEADERS = {
  'content-security-policy': CONTENT_SECURITY_POLICY.join('; '),
  'x-content-type-options': 'nosniff',
  'cross-origin-resource-policy': 'same-origin',
  'referrer-policy': 'same-origin',
  'cache-control': 'no-store',
};

export function serveConsole(app: FastifyInstance): void {
  for (const [path, [file, type]] of Object.entries(FILES))
    app.get(path, async (_request, reply) => {
      const content = await readFile(join(PACKAGE_ROOT, 'dist/console', file));
      return reply.type(`${type}; charset=utf-8`).send(content);
    });
}
