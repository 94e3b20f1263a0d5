/** One-off grants, as flags or options give them: one more rule, for one call. */
import { SandboxError } from '../errors.ts';
import { EMPTY_POLICY, mergePolicyFile, type SecretDefinition } from './policy.ts';
import type { SettingsLayer } from './settings.ts';
import { formatKeyPath, validatePolicyFile } from './validation.ts';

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
  layer: SettingsLayer;
  secrets: ReadonlyMap<string, SecretDefinition>;
}

const FLAG_BY_KEY: Record<string, string> = {
  network: '--allow-host',
  secrets: '--secret',
  env: '--env',
  limits: '--limit',
};

function invalidGrantError(message: string): SandboxError {
  const hint =
    'Grants look like --allow-host api.example.com, --secret API_KEY@api.example.com, --env TZ=UTC and --limit timeout=1min.';
  return new SandboxError('INVALID_POLICY', message, hint);
}

function defineSecrets(specs: string[]): object {
  const secrets = new Map<string, { from: string; hosts: string[] }>();
  for (const spec of specs) {
    const [, name, host] = /^([A-Za-z_]\w*)@(.+)$/.exec(spec) ?? [];
    // The text is not repeated, since the likely mistake is to have put the value in it.
    if (!name || !host)
      throw invalidGrantError('--secret takes NAME@HOST, where NAME is an environment variable that holds the value.');
    secrets.set(name, { from: `env:${name}`, hosts: [...(secrets.get(name)?.hosts ?? []), host] });
  }
  return Object.fromEntries(secrets);
}

/** Undefined if nothing is granted. */
export function parseGrants({ allowHosts, secrets, env, limits }: Grants): GrantRule | undefined {
  if (!allowHosts && !secrets && !env && !limits) return undefined;
  const validated = validatePolicyFile({
    network: { allow: allowHosts },
    secrets: defineSecrets(secrets ?? []),
    env,
    limits,
  });
  if (validated.problems) {
    const lines = validated.problems.map(({ path: [key, ...rest], message }) =>
      [FLAG_BY_KEY[String(key)] ?? 'A grant', key !== 'network' && formatKeyPath(rest.slice(0, 1)), message]
        .filter(Boolean)
        .join(' '),
    );
    throw invalidGrantError(lines.join('\n'));
  }
  const origin = () => '--allow-host';
  const merged = mergePolicyFile(EMPTY_POLICY, validated.file, {
    originOf: origin,
    resolvePath: String,
    resolveSource: (glob) => ({ base: '', glob }),
  });
  return {
    layer: {
      network: { allow: merged.settings.network.allow },
      env: validated.file.env,
      limits: validated.file.limits,
    },
    secrets: merged.secrets,
  };
}
