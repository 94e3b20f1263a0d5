/** Creates and revokes the HTTP server's bearer tokens. */
import { hash, randomBytes } from 'node:crypto';
import { resolve } from 'node:path';
import * as z from 'zod/mini';
import { invalidInput } from '../errors.ts';
import { validateOptions } from '../runtime/call.ts';
import type { Store } from '../store/store.ts';
import { ROLES, type Role, type Token } from '../store/tokens.ts';
import { parseDuration } from '../units.ts';
import { type ActorOptions, actorName, actorShape, notFound, requireText } from './validation.ts';

export interface TokenOptions extends ActorOptions {
  role?: Role;
  /** Globs for the names of the allowed skills. */
  only?: string[];
  /** Each has the form `NAME=env:VARIABLE` or `NAME=file:PATH`. */
  secrets?: string[];
  /** A duration such as `90d`. */
  expires?: string;
}

export interface Tokens {
  /** This is the only time that the token itself is returned. The store holds only its hash. */
  create(name: string, options?: TokenOptions): Promise<Token & { token: string }>;
  /** With `all`, also lists the tokens that have expired or were revoked. */
  list(options?: { all?: boolean }): Promise<Token[]>;
  /** Revokes the token with this id, or all tokens with this name. */
  revoke(idOrName: string, options?: ActorOptions): Promise<Token[]>;
}

/** A token is 256 random bits, so a slow password hash would add no security. */
export const hashToken = (token: string): string => hash('sha256', token);

/** These are the callers of the CLI, `sandbox mcp` and `sandbox eval`, whose data a token must not be able to reach. */
const RESERVED_NAMES = ['local', 'mcp', 'eval'];

function parseSecretSource(raw: string): Token['secrets'][number] {
  const [, name, variable, path] = /^([A-Za-z_]\w*)=(?:env:([A-Za-z_]\w*)|file:(.+))$/.exec(raw.trim()) ?? [];
  // The error does not repeat the text, because the likely mistake is that it contains the secret itself.
  if (!name)
    throw invalidInput('A secret of a token must be NAME=env:VARIABLE or NAME=file:PATH.', 'Never pass the value.');
  return [name, variable ? { kind: 'env', name: variable } : { kind: 'file', path: resolve(String(path)) }];
}

export function createToken({ tokens, database }: Store, raw: string, options: TokenOptions) {
  const name = raw.trim().toLowerCase();
  if (!/^[a-z0-9][a-z0-9._@-]{0,63}$/.test(name) || RESERVED_NAMES.includes(name)) {
    const hint = `Use up to 64 of the characters a-z, 0-9 and ._@-. Reserved names: ${RESERVED_NAMES.join(', ')}.`;
    throw invalidInput(`"${raw}" cannot be the name of a token.`, hint);
  }
  const lifetime = options.expires === undefined ? undefined : parseDuration(options.expires);
  if (options.expires !== undefined && !(Number(lifetime) > 0 && Number(lifetime) < 1e13))
    throw invalidInput(`A token's lifetime must be a duration (got "${options.expires}").`, 'For example: 90d');
  if (options.only?.length === 0)
    throw invalidInput("The token's list of skills is empty.", 'Give a glob, or omit it for all skills.');
  const token = `sbx_${randomBytes(32).toString('base64url')}`;
  const { role = 'caller', only = null } = options;
  const secrets = options.secrets?.map(parseSecretSource) ?? [];
  const fields = { id: randomBytes(6).toString('hex'), name, role, only, secrets, createdBy: actorName(options) };
  return database.durableTransaction(() => {
    if (database.inMemoryReason)
      throw invalidInput(`A token cannot be stored: ${database.inMemoryReason}.`, 'Pass --state DIR.');
    // Tokens with one name share files, results and tasks, so their access must match. SANDBOX_TOKEN is named `admin`.
    const existing = [...tokens.list(false), { name: 'admin', role: 'admin', only: null }];
    const scope = String(only?.toSorted());
    if (
      existing.some((other) => other.name === name && (other.role !== role || String(other.only?.toSorted()) !== scope))
    ) {
      const hint = 'Tokens with one name share their data. Choose another name, or revoke its tokens first.';
      throw invalidInput(`A token named ${name} already exists with a different role or scope.`, hint);
    }
    tokens.add(hashToken(token), fields, lifetime);
    return { ...(tokens.list(true).at(-1) as Token), token };
  });
}

export function revokeTokens({ tokens, database }: Store, idOrName: string, options: ActorOptions): Token[] {
  const wanted = idOrName.trim().toLowerCase();
  return database.urgentTransaction(() => {
    const ids = tokens.list(false).flatMap(({ id, name }) => (id === wanted || name === wanted ? id : []));
    // The argument may be the token itself, which must not appear in the error.
    if (ids.length === 0) throw notFound('token', wanted.startsWith('sbx_') ? 'of that id or name' : wanted, 'token');
    for (const id of ids) tokens.revoke(id, actorName(options));
    return tokens.list(true).filter(({ id }) => ids.includes(id));
  });
}

const strings = z.array(z.string());
const createShape = { ...actorShape, role: z.enum(ROLES), only: strings, secrets: strings, expires: z.string() };

export const createTokenOperations = (store: Store): Tokens => ({
  async create(name, options = {}) {
    validateOptions(createShape, options, 'create(name, options)');
    return createToken(store, requireText(name, "A token's name"), options);
  },
  async list(options = {}) {
    validateOptions({ all: z.boolean() }, options, 'list(options)');
    return store.tokens.list(options.all ?? false);
  },
  async revoke(idOrName, options = {}) {
    validateOptions(actorShape, options, 'revoke(idOrName, options)');
    return revokeTokens(store, requireText(idOrName, "A token's id or name"), options);
  },
});
