/** Implements the `sandbox token` commands. */
import { ROLES, type Token } from '../../store/tokens.ts';
import { parseChoice } from '../flags.ts';
import { formatTable } from '../terminal.ts';
import { type Action, toResult } from './action.ts';

function formatTokens(tokens: Token[]): string {
  const rows = tokens.map(({ id, name, role, only, secrets, createdAt, expiresAt, revokedAt, revokedBy }) => [
    ...[id, name, role, only?.join(',') ?? '*', secrets.map(([secret]) => secret).join(',') || '-', createdAt],
    revokedAt ? `revoked by ${revokedBy} at ${revokedAt}` : (expiresAt ?? 'never'),
  ]);
  const headings = ['id', 'name', 'role', 'skills', 'own secrets', 'created', 'expires'];
  return formatTable(headings, rows, 'There are no tokens.');
}

export const TOKEN_ACTIONS = {
  async 'token create'({ tokens }, [name = ''], { role, only, secret, expires, by }) {
    const options = { role: parseChoice('--role', role, ROLES), only, secrets: secret, expires, by };
    return toResult(await tokens.create(name, options), ({ token, ...created }) => {
      process.stderr.write(`${formatTokens([created])}Save this token now. It cannot be shown again.\n`);
      return `${token}\n`;
    });
  },
  'token list': async ({ tokens }, _args, { all }) => toResult(await tokens.list({ all }), formatTokens),
  'token revoke': async ({ tokens }, [idOrName = ''], { by }) =>
    toResult(await tokens.revoke(idOrName, { by }), formatTokens),
} satisfies Record<string, Action>;
