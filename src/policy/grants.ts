/** One-off grants, as flags or options give them: one more rule, for one call. */
import { SandboxError } from '../errors.ts';
import { addFile, BLANK, type SecretDefinition } from './policy.ts';
import { checkShape, formatPath } from './problems.ts';
import type { Layer } from './settings.ts';

export interface Grants {
  /** Entries as in `network.allow`. */
  allowHosts?: (string | { host: string; methods?: string[]; paths?: string[]; private?: boolean })[];
  /** `NAME@HOST`: the host's variable `NAME`, which may be sent in a header to `HOST`. It does not allow the host. */
  secrets?: string[];
  env?: Record<string, string>;
  /** As in `limits`, such as `{ timeout: '5s' }`. */
  limits?: Record<string, string | number>;
}

export interface GrantRule {
  layer: Layer;
  secrets: ReadonlyMap<string, SecretDefinition>;
}

const FLAGS: Record<string, string> = { network: '--allow-host', secrets: '--secret', env: '--env', limits: '--limit' };

function invalid(message: string): SandboxError {
  const hint =
    'Grants look like --allow-host api.example.com, --secret API_KEY@api.example.com, --env TZ=UTC and --limit timeout=1min.';
  return new SandboxError('INVALID_POLICY', message, hint);
}

function defineSecrets(written: string[]): object {
  const secrets = new Map<string, { from: string; hosts: string[] }>();
  for (const text of written) {
    const [, name, host] = /^([A-Za-z_]\w*)@(.+)$/.exec(text) ?? [];
    // The text is not repeated, since the likely mistake is to have put the value in it.
    if (!name || !host)
      throw invalid('--secret takes NAME@HOST, where NAME is an environment variable that holds the value.');
    secrets.set(name, { from: `env:${name}`, hosts: [...(secrets.get(name)?.hosts ?? []), host] });
  }
  return Object.fromEntries(secrets);
}

/** Undefined if nothing is granted. */
export function parseGrants({ allowHosts, secrets, env, limits }: Grants): GrantRule | undefined {
  if (!allowHosts && !secrets && !env && !limits) return undefined;
  const shape = checkShape({ network: { allow: allowHosts }, secrets: defineSecrets(secrets ?? []), env, limits });
  if (shape.problems) {
    const lines = shape.problems.map(({ path: [key, ...rest], message }) =>
      [FLAGS[String(key)] ?? 'A grant', key !== 'network' && formatPath(rest.slice(0, 1)), message]
        .filter(Boolean)
        .join(' '),
    );
    throw invalid(lines.join('\n'));
  }
  const origin = () => '--allow-host';
  const alone = addFile(BLANK, shape.file, {
    originOf: origin,
    resolvePath: String,
    resolveSource: (glob) => ({ base: '', glob }),
  });
  return {
    layer: { network: { allow: alone.settings.network.allow }, env: shape.file.env, limits: shape.file.limits },
    secrets: alone.secrets,
  };
}
