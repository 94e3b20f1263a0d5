/** `sandbox token`. */
import { createToken, revokeTokens } from '../../operations/tokens.ts';
import { ROLES, type Token } from '../../store/tokens.ts';
import { splitLists } from '../flags.ts';
import { table } from '../terminal.ts';
import { type Action, shown, toWord } from './action.ts';

function view(tokens: Token[]): string {
  const rows = tokens.map(({ id, name, role, only, secrets, createdAt, expiresAt, revokedAt, revokedBy }) => [
    ...[id, name, role, only?.join(',') ?? '*', secrets.map(([secret]) => secret).join(',') || '-', createdAt],
    revokedAt ? `revoked by ${revokedBy} at ${revokedAt}` : (expiresAt ?? 'never'),
  ]);
  return table(['id', 'name', 'role', 'skills', 'own secrets', 'created', 'ends'], rows, 'There is no token.');
}

export const TOKEN_ACTIONS = {
  async 'token create'(_sandbox, [name = ''], { role, only, secret, expires, by }, { store }) {
    const options = {
      role: toWord('--role', role, ROLES),
      only: only && splitLists(only),
      secrets: secret,
      expires,
      by,
    };
    return shown(createToken(store, name, options), ({ token, ...made }) => {
      process.stderr.write(`${view([made])}Keep this token now. It cannot be shown again.\n`);
      return `${token}\n`;
    });
  },
  'token list': async (_sandbox, _args, { all = false }, { store }) => shown(store.tokens.list(all), view),
  'token revoke': async (_sandbox, [which = ''], { by }, { store }) => shown(revokeTokens(store, which, { by }), view),
} satisfies Record<string, Action>;
